apiVersion: install.istio.io/v1alpha1
kind: IstioOperator
metadata:
  name: mesh
spec:
  profile: default
  values:
    # Without it `manifest generate` leaves out the default validator.
    defaultRevision: default
