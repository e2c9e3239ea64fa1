-- Velocity: each order with what its merchant took in the two minutes up to it.

CREATE TABLE answer (
    order_id       BIGINT,
    merchant_id    INT,
    product        STRING,
    recent_orders  BIGINT,
    recent_takings DECIMAL(38, 2),
    recent_largest DECIMAL(12, 2)
) WITH ();

INSERT INTO answer
SELECT order_id, merchant_id, product, COUNT(*) OVER recent, SUM(amount) OVER recent,
       MAX(amount) OVER recent
FROM orders
WINDOW recent AS (PARTITION BY merchant_id ORDER BY ts
                  RANGE BETWEEN INTERVAL '2' MINUTE PRECEDING AND CURRENT ROW);
