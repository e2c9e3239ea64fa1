-- A table function in C. In this folder:
--   cc -O2 -shared -fPIC $(pkg-config --cflags weir) user_agent.c -o libuser_agent.so
--   weir run user_agent.sql

CREATE FUNCTION user_agent AS 'user_agent' LANGUAGE C USING ARTIFACT 'libuser_agent.so';

CREATE VIEW requests (id, agent) AS VALUES
    (1, 'Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0'),
    (2, 'curl/8.5.0'),
    (3, CAST(NULL AS STRING));

-- LEFT JOIN keeps the request that has no product.
SELECT id, product, version, remark
FROM requests LEFT JOIN LATERAL TABLE(user_agent(agent)) ON TRUE;
