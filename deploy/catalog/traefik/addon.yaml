kubernetes: '>=1.25'
# So that the first Ingress that it serves can have its certificate.
dependsOn: [cert-manager]
