global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - monitor-rules.yml
  # For teams that page only through Prometheus, and give the daemon no receiver:
  # - breach-rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # The rules know the monitor by this name.
  - job_name: stability-monitor
    authorization:
      credentials_file: /run/secrets/read_token
    static_configs:
      - targets: [monitor:8470]
