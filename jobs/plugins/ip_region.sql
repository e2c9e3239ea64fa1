-- A scalar function in C. In this folder:
--   cc -O2 -shared -fPIC $(pkg-config --cflags weir) ip_region.c -o libip_region.so
--   weir run ip_region.sql

CREATE FUNCTION ip_region AS 'ip_region' LANGUAGE C USING ARTIFACT 'libip_region.so';

SET 'pipeline.global-job-parameters.ip-regions' =
    '192.0.2.0/24=europe, 192.0.2.128/25=nordics, 198.51.100.0/24=americas';

CREATE VIEW requests (ip) AS VALUES
    ('192.0.2.7'), ('192.0.2.200'), ('198.51.100.23'), ('203.0.113.9'), (CAST(NULL AS STRING));

SELECT ip, ip_region(ip) AS region FROM requests;
