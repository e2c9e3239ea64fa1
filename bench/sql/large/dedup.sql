-- The first visit with each token.

CREATE TABLE answer (
    seq BIGINT,
    token STRING
) WITH ();

INSERT INTO answer
SELECT seq, token
FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY token ORDER BY arrival) AS place FROM visits)
WHERE place = 1;
