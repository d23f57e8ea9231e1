apiVersion: v2
name: victoria-metrics
description: The VictoriaMetrics stack, with its operator and Grafana
version: 1.0.0
dependencies:
  - name: victoria-metrics-k8s-stack
    version: 0.91.2
    repository: https://victoriametrics.github.io/helm-charts/
