-- Shopping trips: a customer's orders until a pause of half a minute.

CREATE TABLE answer (
    customer_id STRING,
    began       TIMESTAMP(3),
    ended       TIMESTAMP(3),
    orders      BIGINT,
    spent       DECIMAL(38, 2),
    first_sku   STRING
) WITH ();

INSERT INTO answer
SELECT customer_id, SESSION_START(ts, INTERVAL '30' SECOND), SESSION_END(ts, INTERVAL '30' SECOND),
       COUNT(*), SUM(amount), MIN(sku)
FROM orders
GROUP BY customer_id, SESSION(ts, INTERVAL '30' SECOND);
