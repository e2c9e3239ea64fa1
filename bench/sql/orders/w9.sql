-- Trending tags: each country's five with the most takings, every minute.

CREATE VIEW tagged AS
SELECT ts, country, amount, tag FROM orders CROSS JOIN UNNEST(tags) AS listed (tag);

CREATE TABLE answer (
    window_end TIMESTAMP(3),
    country    STRING,
    tag        STRING,
    takings    DECIMAL(38, 2),
    place      BIGINT
) WITH ();

INSERT INTO answer
SELECT window_end, country, tag, takings, place
FROM (
    SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, country
                                 ORDER BY takings DESC, tag) AS place
    FROM (
        SELECT window_start, window_end, country, tag, SUM(amount) AS takings
        FROM TABLE(TUMBLE(TABLE tagged, DESCRIPTOR(ts), INTERVAL '1' MINUTE))
        GROUP BY window_start, window_end, country, tag))
WHERE place <= 5;
