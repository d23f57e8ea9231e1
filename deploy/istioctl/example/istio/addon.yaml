# In a catalog, this folder takes the place of istio-base, istiod-* and istio-gateway.
namespace: istio-system
plugin: istioctl-1.31.4
kubernetes: '>=1.32'
params:
  # A change shows as a diff in Argo CD, and waits for someone to sync it.
  sync: manual
ignoreDifferences:
  # istiod fills these in once it runs.
  - group: admissionregistration.k8s.io
    kind: ValidatingWebhookConfiguration
    jqPathExpressions: ['.webhooks[]?.failurePolicy', '.webhooks[]?.clientConfig.caBundle']
  - group: admissionregistration.k8s.io
    kind: MutatingWebhookConfiguration
    jqPathExpressions: ['.webhooks[]?.clientConfig.caBundle']
