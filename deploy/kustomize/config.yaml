# Rendered from the chart by `go test ./deploy/chart -update`. Do not edit.
argocd:
  namespace: argocd
  pluginConfigMap: offshoot
clusterGrace: 10m
listen: :8080
state:
  kubernetes:
    namespace: offshoot
tokens:
- name: argocd
  secret:
    file: /etc/offshoot/token/token
