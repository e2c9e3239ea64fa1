"""Kafka, Redis, MariaDB and SeaweedFS on loopback, private to this checkout."""
