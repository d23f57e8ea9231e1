apiVersion: v2
name: istiod-1-31-4
description: One revision of Istio's control plane
version: 1.0.0
dependencies:
  - name: istiod
    version: 1.31.4
    repository: https://blob.istio.io/istio-release/charts
