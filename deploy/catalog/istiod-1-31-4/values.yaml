istiod:
  revision: 1-31-4
  # The tag default serves the namespaces labelled istio-injection=enabled. Exactly one revision has it.
  revisionTags: [default]
  # When the tag moves to another revision, its webhook must last until that one takes it over.
  sidecarInjectorWebhookAnnotations:
    argocd.argoproj.io/sync-options: Prune=false
  # Without a metrics server an autoscaler is Degraded, and whatever depends on istiod would wait.
  autoscaleEnabled: false
  replicaCount: 2
  base:
    # What istiod would change it to, which under server-side apply is a conflict.
    validationFailurePolicy: Fail
