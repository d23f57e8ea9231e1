apiVersion: v2
name: istio-gateway
description: Istio's ingress gateway
version: 1.0.0
dependencies:
  - name: gateway
    version: 1.31.4
    repository: https://blob.istio.io/istio-release/charts
