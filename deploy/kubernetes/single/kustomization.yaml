# deploy/new-tokens.sh deploy/kubernetes/single && kubectl apply -k deploy/kubernetes/single
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: monitoring
resources:
  - ../base
images:
  - name: stability-monitor
    # Add newName: where you pushed the image.
    newTag: 0.1.0
secretGenerator:
  - name: stability-monitor-tokens
    envs: [.env]
    options:
      # kustomize would not carry a hashed name into the ServiceMonitor.
      disableNameSuffixHash: true
