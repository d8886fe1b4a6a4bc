apiVersion: v1
kind: Service
metadata:
  # Prometheus takes this for the job's name, by which the rules know the monitor.
  name: stability-monitor
spec:
  selector:
    app.kubernetes.io/name: stability-monitor
  ports:
    - name: http
      port: 8470
      targetPort: http
