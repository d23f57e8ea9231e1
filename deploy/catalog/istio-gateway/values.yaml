gateway:
  revision: 1-31-4
  # Without a metrics server an autoscaler is Degraded, and a rollout would wait.
  autoscaling:
    enabled: false
  replicaCount: 2
  service:
    # It stays Progressing until it has an address. Use NodePort where nothing hands one out.
    type: LoadBalancer
