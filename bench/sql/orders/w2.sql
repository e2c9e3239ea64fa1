-- Search and mask: patterns over long strings.

CREATE TABLE answer (
    order_id   BIGINT,
    email_hash STRING,
    phone      STRING,
    reference  STRING,
    site       STRING,
    summary    STRING
) WITH ();

INSERT INTO answer
SELECT order_id, MD5(LOWER(email)), REGEXP_REPLACE(phone, '[0-9]{6}$', 'xxxxxx'),
       REGEXP_EXTRACT(description, 'ref ([A-Z]+-[0-9]+)', 1), PARSE_URL(referrer, 'HOST'),
       SUBSTRING(description, 1, 40)
FROM orders
WHERE description LIKE '%ref %' OR POSITION('free shipping' IN description) > 0;
