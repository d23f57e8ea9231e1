apiVersion: v2
name: istio-base
description: Istio's CRDs and default validator, shared by every revision of istiod
version: 1.0.0
dependencies:
  - name: base
    version: 1.31.4
    repository: https://blob.istio.io/istio-release/charts
