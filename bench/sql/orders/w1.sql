-- Flatten and convert: most of each wide row goes on, with amounts in dollars.

CREATE TABLE answer (
    order_id      BIGINT,
    ts            TIMESTAMP(3),
    customer_id   STRING,
    merchant_id   INT,
    net_usd       DECIMAL(14, 2),
    unit_price    DECIMAL(12, 2),
    address       STRING,
    latitude      DOUBLE,
    longitude     DOUBLE,
    os            STRING,
    sku           STRING,
    product       STRING,
    description   STRING,
    tag_count     INT,
    colour        STRING,
    is_gift       BOOLEAN,
    delivery_days INT,
    coupon        STRING,
    note          STRING,
    warehouse     STRING
) WITH ();

INSERT INTO answer
SELECT order_id, ts, customer_id, merchant_id,
       CAST((amount - fee) * usd_rate AS DECIMAL(14, 2)),
       CAST(amount / quantity AS DECIMAL(12, 2)),
       CONCAT_WS(', ', street, postcode, city, country), latitude, longitude, device.os, sku,
       UPPER(product), description, CARDINALITY(tags), attributes['colour'], is_gift,
       TIMESTAMPDIFF(DAY, CAST(ts AS DATE), delivery_date), COALESCE(coupon, 'none'), note,
       warehouse
FROM orders
WHERE status <> 'failed';
