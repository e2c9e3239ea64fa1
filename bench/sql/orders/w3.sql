-- Lifetime value: running totals for each of up to a million customers.

CREATE TABLE answer (
    customer_id STRING,
    orders      BIGINT,
    spent_usd   DECIMAL(20, 2),
    mean_amount DECIMAL(12, 2),
    top_risk    INT,
    last_order  TIMESTAMP(3)
) WITH ();

INSERT INTO answer
SELECT customer_id, COUNT(*), CAST(SUM(amount * usd_rate) AS DECIMAL(20, 2)),
       CAST(SUM(amount) / COUNT(*) AS DECIMAL(12, 2)), MAX(risk_score), MAX(ts)
FROM orders
WHERE status = 'paid'
GROUP BY customer_id;
