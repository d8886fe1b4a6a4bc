apiVersion: 1
providers:
  - name: stability-monitor
    type: file
    folder: Stability
    options:
      path: /etc/grafana/dashboards
