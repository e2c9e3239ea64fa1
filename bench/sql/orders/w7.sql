-- Card testing: two or more failed payments, and then a larger one that goes through.

CREATE TABLE answer (
    customer_id STRING,
    began       TIMESTAMP(3),
    failures    BIGINT,
    order_id    BIGINT,
    amount      DECIMAL(12, 2),
    city        STRING
) WITH ();

INSERT INTO answer
SELECT *
FROM orders
MATCH_RECOGNIZE (
    PARTITION BY customer_id
    ORDER BY ts
    MEASURES FIRST(F.ts) AS began, COUNT(F.order_id) AS failures, P.order_id AS order_id,
             P.amount AS amount, P.city AS city
    AFTER MATCH SKIP PAST LAST ROW
    PATTERN (F{2,} P) WITHIN INTERVAL '1' MINUTE
    DEFINE F AS F.status = 'failed',
           P AS P.status = 'paid' AND P.amount > LAST(F.amount));
