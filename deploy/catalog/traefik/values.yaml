traefik:
  deployment:
    replicas: 2
  ingressClass:
    enabled: true
    isDefaultClass: true
  service:
    spec:
      # It stays Progressing until it has an address. Use NodePort where nothing hands one out.
      type: LoadBalancer
