apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: stability-monitor
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: stability-monitor
  endpoints:
    - port: http
      interval: 15s
      authorization:
        credentials:
          name: stability-monitor-tokens
          key: READ_TOKEN
      relabelings:
        # The pod's name outlasts a restart. Its address, the default, does not.
        - sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: instance
