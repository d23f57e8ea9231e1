# What this builds is istioctl's input, so it must be one IstioOperator and nothing else.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [istio.yaml]
patches:
  - patch: |
      apiVersion: install.istio.io/v1alpha1
      kind: IstioOperator
      metadata:
        name: mesh
      spec:
        meshConfig:
          accessLogFile: /dev/stdout
