# An overlay adds the Secret stability-monitor-tokens, without which the pod does not start.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs:
      app.kubernetes.io/name: stability-monitor
resources:
  - statefulset.yaml
  - service.yaml
  - servicemonitor.yaml
configMapGenerator:
  # Its name gets a hash of its content, so a change of settings restarts the pod.
  - name: stability-monitor
    files: [monitor.toml]
