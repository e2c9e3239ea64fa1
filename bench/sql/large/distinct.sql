-- How many tokens each site has seen.

CREATE TABLE answer (
    site BIGINT,
    tokens BIGINT
) WITH ();

INSERT INTO answer
SELECT site, COUNT(DISTINCT token) FROM visits GROUP BY site;
