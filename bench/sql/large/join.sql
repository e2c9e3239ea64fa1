-- Pairs of visits with the same token, one from each half of the visits.
-- Every file has rows of both halves, so that all readers feed both sides until the end.

CREATE TABLE answer (
    left_seq BIGINT,
    right_seq BIGINT
) WITH ();

INSERT INTO answer
SELECT l.seq, r.seq
FROM (SELECT seq, token FROM visits WHERE MOD(seq, 4) < 2) AS l
JOIN (SELECT seq, token FROM visits WHERE MOD(seq, 4) >= 2) AS r ON l.token = r.token;
