apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stability-monitor
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stability-monitor}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stability-nats
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: stability-nats}
