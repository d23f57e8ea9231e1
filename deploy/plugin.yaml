# Tells Argo CD how to call an Offshoot that runs without the chart. Set baseUrl and the token before you apply it.
apiVersion: v1
kind: ConfigMap
metadata:
  name: offshoot
  namespace: argocd
  labels:
    app.kubernetes.io/part-of: argocd
data:
  baseUrl: http://offshoot.offshoot.svc:8080
  token: $offshoot-token:token
---
apiVersion: v1
kind: Secret
metadata:
  name: offshoot-token
  namespace: argocd
  labels:
    app.kubernetes.io/part-of: argocd
stringData:
  # One of the tokens in Offshoot's configuration. `openssl rand -hex 32` makes a good one.
  token: ""
