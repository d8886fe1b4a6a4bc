apiVersion: v1
kind: Service
metadata:
  name: stability-nats
spec:
  clusterIP: None
  # The servers are not ready until they have found each other.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: stability-nats}
  ports:
    - {name: client, port: 4222}
    - {name: route, port: 6222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: stability-nats
spec:
  replicas: 3
  serviceName: stability-nats
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: stability-nats}
  template:
    metadata:
      labels: {app.kubernetes.io/name: stability-nats}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10002
        runAsGroup: 10002
        fsGroup: 10002
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: stability-nats}
      containers:
        - name: nats
          image: nats:2.15.1-alpine
          args:
            - --config=/etc/nats/nats.conf
            - --name=$(POD_NAME)
            - "--routes=\
              nats://route:$(NATS_ROUTE_PASSWORD)@stability-nats-0.stability-nats:6222,\
              nats://route:$(NATS_ROUTE_PASSWORD)@stability-nats-1.stability-nats:6222,\
              nats://route:$(NATS_ROUTE_PASSWORD)@stability-nats-2.stability-nats:6222"
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: stability-monitor-tokens, key: NATS_PASSWORD}
            - name: NATS_ROUTE_PASSWORD
              valueFrom:
                secretKeyRef: {name: stability-monitor-tokens, key: NATS_ROUTE_PASSWORD}
          ports:
            - {name: client, containerPort: 4222}
            - {name: route, containerPort: 6222}
            - {name: http, containerPort: 8222}
          # A rolling update waits on this until the server's copies are current.
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: settings, mountPath: /etc/nats, readOnly: true}
      volumes:
        - name: settings
          configMap:
            name: stability-nats
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
