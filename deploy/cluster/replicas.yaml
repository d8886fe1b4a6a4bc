apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: stability-monitor
spec:
  replicas: 2
  # Or a replica that cannot start would keep the next from starting.
  podManagementPolicy: Parallel
  template:
    spec:
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: stability-monitor}
      containers:
        - name: monitor
          env:
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: stability-monitor-tokens, key: NATS_PASSWORD}
            - name: MONITOR_STORE
              value: "nats://monitor:$(NATS_PASSWORD)@stability-nats-0.stability-nats:4222,\
                nats://stability-nats-1.stability-nats:4222,\
                nats://stability-nats-2.stability-nats:4222"
