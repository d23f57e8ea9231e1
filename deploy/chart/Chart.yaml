apiVersion: v2
name: offshoot
description: An Argo CD ApplicationSet plugin generator for per-branch environments and per-cluster add-ons
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.25.0-0"
home: https://github.com/offshoot/offshoot
keywords: [argo-cd, applicationset, gitops]
