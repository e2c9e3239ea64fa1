# Scrapes `weir serve`. Relative paths are taken from this file's folder.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts know the server by this name.
  - job_name: weir
    authorization:
      # A copy of the read-only token, which only Prometheus's user should be able to read.
      credentials_file: weir-read-token
    # For a server with TLS:
    # scheme: https
    # tls_config: {ca_file: weir-ca.pem}
    static_configs:
      - targets: ["127.0.0.1:8081"]
