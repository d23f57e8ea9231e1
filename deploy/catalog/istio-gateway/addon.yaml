namespace: istio-ingress
# Gateway resources select its pods by the label istio: ingressgateway.
releaseName: istio-ingressgateway
kubernetes: '>=1.32'
# Its image is filled in by istiod's webhook: a pod made before that runs never starts.
dependsOn: [istiod-1-31-4]
