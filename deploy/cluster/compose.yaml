# ./new-tokens.sh && docker compose up --build
# Two replicas on three NATS servers. On one host it is for trying fail-over, and survives no more
# than that host does.
name: stability-monitor-cluster

x-nats: &nats
  image: nats:2.15.1-alpine
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  read_only: true
  environment:
    NATS_PASSWORD: ${NATS_PASSWORD:?run ./new-tokens.sh first}
    NATS_ROUTE_PASSWORD: ${NATS_ROUTE_PASSWORD:?run ./new-tokens.sh first}

x-routes: &routes "--routes=\
  nats://route:${NATS_ROUTE_PASSWORD}@nats-0:6222,\
  nats://route:${NATS_ROUTE_PASSWORD}@nats-1:6222,\
  nats://route:${NATS_ROUTE_PASSWORD}@nats-2:6222"

x-replica: &replica
  extends: {file: ../compose.yaml, service: monitor}
  environment:
    MONITOR_STORE: nats://monitor:${NATS_PASSWORD}@nats-0:4222,nats://nats-1:4222,nats://nats-2:4222
  depends_on: [nats-0, nats-1, nats-2]

services:
  nats-0:
    <<: *nats
    command: [--config=/etc/nats/nats.conf, --name=nats-0, *routes]
    volumes: ["./nats.conf:/etc/nats/nats.conf:ro", "nats-0:/data"]
  nats-1:
    <<: *nats
    command: [--config=/etc/nats/nats.conf, --name=nats-1, *routes]
    volumes: ["./nats.conf:/etc/nats/nats.conf:ro", "nats-1:/data"]
  nats-2:
    <<: *nats
    command: [--config=/etc/nats/nats.conf, --name=nats-2, *routes]
    volumes: ["./nats.conf:/etc/nats/nats.conf:ro", "nats-2:/data"]

  monitor-0:
    <<: *replica
    volumes: ["monitor-0:/var/lib/stability-monitor"]
  monitor-1:
    <<: *replica
    volumes: ["monitor-1:/var/lib/stability-monitor"]
    ports: !override ["127.0.0.1:8471:8470"]

  prometheus:
    extends: {file: ../compose.yaml, service: prometheus}
    command: [--config.file=/etc/prometheus-cluster.yml, --storage.tsdb.path=/prometheus]
    volumes: ["./prometheus.yml:/etc/prometheus-cluster.yml:ro"]
  alertmanager:
    extends: {file: ../compose.yaml, service: alertmanager}
  grafana:
    extends: {file: ../compose.yaml, service: grafana}

secrets:
  read_token:
    environment: READ_TOKEN

volumes:
  nats-0:
  nats-1:
  nats-2:
  monitor-0:
  monitor-1:
  prometheus:
  alertmanager:
  grafana:
