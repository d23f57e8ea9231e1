namespace: istio-system
kubernetes: '>=1.32'
ignoreDifferences:
  # istiod fills these in once it runs.
  - group: admissionregistration.k8s.io
    kind: ValidatingWebhookConfiguration
    jqPathExpressions: ['.webhooks[]?.failurePolicy', '.webhooks[]?.clientConfig.caBundle']
