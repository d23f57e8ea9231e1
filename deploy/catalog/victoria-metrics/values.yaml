victoria-metrics-k8s-stack:
  fullnameOverride: vm
  victoria-metrics-operator:
    crds:
      plain: true
    admissionWebhooks:
      # Otherwise each rendering makes up a new certificate.
      certManager:
        enabled: true
  # This Job downloads the dashboards and rules from GitHub. Switch it off on clusters without egress.
  syncJob:
    enabled: true
