global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - /etc/prometheus/monitor-rules.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  # Every node, and never a load balancer: each exports only its own shard.
  - job_name: stability-monitor
    authorization:
      credentials_file: /run/secrets/read_token
    static_configs:
      - targets: [monitor-0:8470, monitor-1:8470]
