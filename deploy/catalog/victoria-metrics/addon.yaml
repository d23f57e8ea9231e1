namespace: monitoring
# Longer names collide once the chart has cut them to 63 characters.
releaseName: vm
kubernetes: '>=1.25'
dependsOn: [cert-manager]
namespaceLabels:
  # The node exporter reads the host.
  pod-security.kubernetes.io/enforce: privileged
ignoreDifferences:
  # cert-manager fills in the CA.
  - group: admissionregistration.k8s.io
    kind: ValidatingWebhookConfiguration
    name: vm-victoria-metrics-operator-admission
    jqPathExpressions: ['.webhooks[]?.clientConfig.caBundle']
  # Under Argo CD, each rendering makes up a new password for Grafana.
  - kind: Secret
    name: vm-grafana
    jsonPointers: [/data/admin-password]
  - group: apps
    kind: Deployment
    name: vm-grafana
    jsonPointers: [/spec/template/metadata/annotations/checksum~1secret]
