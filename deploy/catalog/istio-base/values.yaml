base:
  # The control plane that validates Istio's resources. It must be one that the catalog has.
  defaultRevision: 1-31-4
  base:
    # What istiod would change it to, which under server-side apply is a conflict.
    validationFailurePolicy: Fail
