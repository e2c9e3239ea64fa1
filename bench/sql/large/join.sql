-- Pairs of an even and an odd visit with the same token.

CREATE TABLE answer (
    even_seq BIGINT,
    odd_seq BIGINT
) WITH ();

INSERT INTO answer
SELECT evens.seq, odds.seq
FROM (SELECT seq, token FROM visits WHERE MOD(seq, 2) = 0) AS evens
JOIN (SELECT seq, token FROM visits WHERE MOD(seq, 2) = 1) AS odds ON evens.token = odds.token;
