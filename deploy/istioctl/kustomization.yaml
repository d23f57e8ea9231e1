# Adds the Config Management Plugin istioctl-1.31.4 to Argo CD's repo server. List this folder under `components` in
# the kustomization that installs Argo CD. For another version beside it, copy the folder and replace 1.31.4 and 1-31-4.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configMapGenerator:
  - name: istioctl-1-31-4
    files: [plugin.yaml]
patches:
  - path: repo-server.yaml
