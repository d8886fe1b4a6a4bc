# go promotes, no-go rolls back, and undecided waits. Copy the analysis into your own Canary.
# It needs Flagger 1.29 or later, for templateVariables.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: ticket-router
spec:
  targetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: ticket-router
  service:
    port: 80
  analysis:
    interval: 1m
    threshold: 3
    stepWeight: 10
    maxWeight: 50
    webhooks:
      # This type waits on a failure. A `rollout` hook would roll back a canary that is only
      # undecided, and a `rollback` hook would roll back on a go.
      - name: stability-verdict
        type: confirm-promotion
        url: http://stability-monitor.monitoring:8470/v1/flagger
        metadata:
          config: prompt-b
          window: 30m
          # A read token. Flagger sends no headers, so whoever can read this Canary can read it.
          token: ""
    metrics:
      - name: stability-verdict
        templateRef:
          name: stability-verdict
        templateVariables:
          config: prompt-b
          window: 30m
        # 0 is go, 1 undecided and 2 no-go.
        thresholdRange:
          max: 1
---
# A webhook can only pass or wait, so the no-go that rolls back comes through Prometheus.
apiVersion: flagger.app/v1beta1
kind: MetricTemplate
metadata:
  name: stability-verdict
spec:
  provider:
    type: prometheus
    address: http://prometheus-operated.monitoring:9090
  # A config that has sent nothing yet is undecided.
  query: >-
    max(stability_window_verdict{config="{{ variables.config }}", window="{{ variables.window }}"})
    or vector(1)
