# The chart with its defaults, for the namespaces offshoot and argocd. It holds no Secret: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - offshoot.yaml
configMapGenerator:
  - name: offshoot-config
    namespace: offshoot
    files: [config.yaml]
