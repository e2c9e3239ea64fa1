-- Unusual orders: those that make up most of the customer's last five.

CREATE TABLE answer (
    order_id    BIGINT,
    customer_id STRING,
    email       STRING,
    amount      DECIMAL(12, 2),
    last_five   DECIMAL(38, 2)
) WITH ();

INSERT INTO answer
SELECT order_id, customer_id, email, amount, last_five
FROM (
    SELECT *, SUM(amount) OVER latest AS last_five, COUNT(*) OVER latest AS seen
    FROM orders
    WINDOW latest AS (PARTITION BY customer_id ORDER BY ts
                      ROWS BETWEEN 4 PRECEDING AND CURRENT ROW))
WHERE seen >= 3 AND amount > 0.6 * last_five;
