# deploy/cluster/new-tokens.sh && kubectl apply -k deploy/cluster
# Two replicas on three NATS servers. With a NATS cluster of your own, leave out nats.yaml and
# change MONITOR_STORE in replicas.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: monitoring
resources:
  - ../kubernetes/base
  - nats.yaml
  - budgets.yaml
patches:
  - path: replicas.yaml
images:
  - name: stability-monitor
    # Add newName: where you pushed the image.
    newTag: 0.1.0
configMapGenerator:
  - name: stability-nats
    files: [nats.conf]
secretGenerator:
  - name: stability-monitor-tokens
    envs: [.env]
    options:
      # kustomize would not carry a hashed name into the ServiceMonitor.
      disableNameSuffixHash: true
