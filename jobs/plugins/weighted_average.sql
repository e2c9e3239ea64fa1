-- An aggregate function in C. In this folder:
--   cc -O2 -shared -fPIC $(pkg-config --cflags weir) weighted_average.c -o libweighted_average.so
--   weir run weighted_average.sql

CREATE FUNCTION weighted_average AS 'weighted_average'
    LANGUAGE C USING ARTIFACT 'libweighted_average.so';

-- Three minutes of made-up trades, ten a second.
CREATE TABLE trades (
    id BIGINT,
    symbol AS CASE WHEN id % 2 = 0 THEN 'ABC' ELSE 'XYZ' END,
    price AS CAST(100 + id % 7 + id / 600 AS DOUBLE),
    shares AS CAST(1 + id % 7 * 10 AS INT),
    traded_at AS TO_TIMESTAMP_LTZ(1735689600000 + id * 100, 3),
    WATERMARK FOR traded_at AS traded_at - INTERVAL '1' SECOND
) WITH (
    'connector' = 'datagen',
    'rows-per-second' = '1000000',
    'fields.id.kind' = 'sequence',
    'fields.id.start' = '0',
    'fields.id.end' = '1799'
);

SELECT window_start, symbol, AVG(price) AS plain, weighted_average(price, shares) AS by_volume
FROM TABLE(TUMBLE(TABLE trades, DESCRIPTOR(traded_at), INTERVAL '1' MINUTE))
GROUP BY window_start, window_end, symbol;
