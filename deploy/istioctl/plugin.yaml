# Read by argocd-cmp-server from a file. It is no object of the cluster.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: istioctl
spec:
  version: 1.31.4
  discover:
    fileName: ./istio*.yaml
  generate:
    command: [sh, -c]
    # kustomize ends before istioctl starts: given no input, istioctl would print its default profile and succeed.
    args:
      - |
        set -eu
        operator=$(kustomize build .)
        if ! printf '%s\n' "$operator" | grep -qx 'kind: IstioOperator'; then
          echo 'kustomize build gives no IstioOperator' >&2
          exit 1
        fi
        printf '%s\n' "$operator" | istioctl manifest generate -f -
