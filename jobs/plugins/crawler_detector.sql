-- An operator in C, with state and timers. In this folder:
--   cc -O2 -shared -fPIC $(pkg-config --cflags weir) crawler_detector.c -o libcrawler_detector.so
--   weir run crawler_detector.sql

CREATE FUNCTION crawler_detector AS 'crawler_detector'
    LANGUAGE C USING ARTIFACT 'libcrawler_detector.so';

-- Ten minutes of made-up requests, a hundred a second. People look at a few pages, but in every
-- third minute each tenth request is from a crawler that walks through the catalogue.
CREATE TABLE ticks (
    id BIGINT,
    requested_at AS TO_TIMESTAMP_LTZ(1735689600000 + id * 10, 3),
    WATERMARK FOR requested_at AS requested_at - INTERVAL '1' SECOND
) WITH (
    'connector' = 'datagen',
    'rows-per-second' = '1000000',
    'fields.id.kind' = 'sequence',
    'fields.id.start' = '0',
    'fields.id.end' = '59999'
);

CREATE VIEW requests AS
SELECT
    IF(is_crawl, '203.0.113.7', '192.0.2.' || CAST(id % 199 AS STRING)) AS ip,
    '/item/' || CAST(IF(is_crawl, id / 10, id % 13) AS STRING) AS page,
    requested_at
FROM (SELECT *, id / 6000 % 3 = 1 AND id % 10 = 0 AS is_crawl FROM ticks);

-- The result has the key, the plug-in's columns, and `rowtime`, which is an event time again.
SELECT *
FROM crawler_detector(
    input => TABLE requests PARTITION BY ip,
    on_time => DESCRIPTOR(requested_at),
    min_pages => 100,
    quiet => INTERVAL '20' SECOND);
