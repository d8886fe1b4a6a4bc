apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: stability-monitor
spec:
  # With SQLite, a second pod would have its own store and see only some of the events.
  replicas: 1
  # Under the default, a pod that bad settings keep from starting is never replaced by the fix.
  podManagementPolicy: Parallel
  serviceName: stability-monitor
  selector:
    matchLabels:
      app.kubernetes.io/name: stability-monitor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stability-monitor
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        # The default would open the private data files to the group at every start.
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: monitor
          image: stability-monitor
          env:
            - name: MONITOR_SETTINGS
              value: /etc/stability-monitor/monitor.toml
            - name: MONITOR_AUTH__INGEST_TOKENS
              valueFrom:
                secretKeyRef: {name: stability-monitor-tokens, key: INGEST_TOKEN}
            - name: MONITOR_AUTH__READ_TOKENS
              valueFrom:
                secretKeyRef: {name: stability-monitor-tokens, key: READ_TOKEN}
            - name: MONITOR_AUTH__ADMIN_TOKENS
              valueFrom:
                secretKeyRef: {name: stability-monitor-tokens, key: ADMIN_TOKEN}
          ports:
            - name: http
              containerPort: 8470
          # Half an hour, for a start that has to replay the whole log.
          startupProbe:
            httpGet: {path: /-/healthy, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 900
          # Not readiness: a full disk turns that off, and a restart would not cure it.
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /var/lib/stability-monitor}
            - {name: settings, mountPath: /etc/stability-monitor, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          configMap:
            name: stability-monitor
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
