# ./new-tokens.sh && docker compose --profile demo up --build
# Without the profile, nothing is fed in.
name: stability-monitor

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-monitor: &monitor
  <<: *service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]

services:
  monitor:
    <<: *monitor
    environment:
      MONITOR_SETTINGS: /etc/stability-monitor/monitor.toml
      MONITOR_AUTH__INGEST_TOKENS: ${INGEST_TOKEN:?run ./new-tokens.sh first}
      MONITOR_AUTH__READ_TOKENS: ${READ_TOKEN:?run ./new-tokens.sh first}
      MONITOR_AUTH__ADMIN_TOKENS: ${ADMIN_TOKEN:?run ./new-tokens.sh first}
      MONITOR_NOTIFY__ALERTMANAGERS: '["http://alertmanager:9093"]'
      MONITOR_NOTIFY__EXTERNAL_URL: http://localhost:8470
      MONITOR_NOTIFY__GRAFANA_URL: http://localhost:3000
    volumes:
      - ./monitor.toml:/etc/stability-monitor/monitor.toml:ro
      - monitor:/var/lib/stability-monitor
    ports: ["127.0.0.1:8470:8470"]
    stop_grace_period: 1m

  demo:
    <<: *monitor
    profiles: [demo]
    command: [demo, --url, "http://monitor:8470"]
    environment:
      MONITOR_TOKEN: ${INGEST_TOKEN:?run ./new-tokens.sh first}
    healthcheck:
      disable: true
    depends_on:
      monitor:
        condition: service_healthy

  prometheus:
    <<: *service
    image: prom/prometheus:v3.14.0
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [read_token]
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    <<: *service
    image: prom/alertmanager:v0.34.0
    volumes:
      - ./alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    <<: *service
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run ./new-tokens.sh first}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/stability-fleet.json
      # Lets a config's name hold a quote mark or an apostrophe.
      GF_FEATURE_TOGGLES_prometheusSpecialCharsInLabelValues: "true"
    volumes:
      - ../grafana/dashboards:/etc/grafana/dashboards:ro
      - ../grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

secrets:
  read_token:
    environment: READ_TOKEN

volumes:
  monitor:
  prometheus:
  alertmanager:
  grafana:
