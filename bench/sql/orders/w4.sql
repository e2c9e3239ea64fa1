-- Takings so far: each merchant's of the current ten minutes, every minute.

CREATE TABLE answer (
    window_end  TIMESTAMP(3),
    merchant_id INT,
    takings     DECIMAL(38, 2),
    fees        DECIMAL(38, 4),
    failures    BIGINT,
    customers   BIGINT
) WITH ();

INSERT INTO answer
SELECT window_end, merchant_id, SUM(amount), SUM(fee), COUNT(*) FILTER (WHERE status = 'failed'),
       COUNT(DISTINCT customer_id)
FROM TABLE(CUMULATE(TABLE orders, DESCRIPTOR(ts), INTERVAL '1' MINUTE, INTERVAL '10' MINUTE))
GROUP BY window_start, window_end, merchant_id;
