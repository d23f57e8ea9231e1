cert-manager:
  crds:
    enabled: true
    # Deleting the CRDs would delete every Certificate and Issuer.
    keep: true
  global:
    leaderElection:
      # The default, kube-system, is closed on GKE Autopilot and to most AppProjects.
      namespace: cert-manager
