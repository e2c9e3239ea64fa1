-- Quick refunds: each with the customer's payments of the five minutes before it.

CREATE TABLE answer (
    refund_id   BIGINT,
    payment_id  BIGINT,
    customer_id STRING,
    kept        DECIMAL(13, 2),
    product     STRING,
    description STRING
) WITH ();

INSERT INTO answer
SELECT refund.order_id, payment.order_id, payment.customer_id, payment.amount - refund.amount,
       payment.product, payment.description
FROM (SELECT * FROM orders WHERE status = 'refunded') AS refund
JOIN (SELECT * FROM orders WHERE status = 'paid') AS payment
  ON payment.customer_id = refund.customer_id
 AND payment.ts BETWEEN refund.ts - INTERVAL '5' MINUTE AND refund.ts;
