apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      initContainers:
        - name: copy-istioctl-1-31-4
          image: docker.io/istio/istioctl:1.31.4
          command: [cp, /usr/local/bin/istioctl, /opt/istioctl/]
          securityContext:
            runAsNonRoot: true
            runAsUser: 999
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: istioctl-1-31-4-bin, mountPath: /opt/istioctl}
      containers:
        - name: argocd-repo-server # named to keep it first, as kubectl's default
        - name: istioctl-1-31-4
          # For its shell and kustomize. The server itself is the repo server's own binary, from var-files.
          image: quay.io/argoproj/argocd:v3.5.1
          command: [/var/run/argocd/argocd-cmp-server]
          env:
            - {name: PATH, value: '/opt/istioctl:/usr/local/bin:/usr/bin:/bin'}
            - {name: HOME, value: /tmp}
          securityContext:
            runAsNonRoot: true
            runAsUser: 999
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: var-files, mountPath: /var/run/argocd}
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
            - {name: istioctl-1-31-4-config, mountPath: /home/argocd/cmp-server/config/plugin.yaml, subPath: plugin.yaml}
            - {name: istioctl-1-31-4-bin, mountPath: /opt/istioctl, readOnly: true}
            # Not the repo server's /tmp, which holds every repository's clone.
            - {name: istioctl-1-31-4-tmp, mountPath: /tmp}
      volumes:
        - {name: istioctl-1-31-4-config, configMap: {name: istioctl-1-31-4}}
        - {name: istioctl-1-31-4-bin, emptyDir: {}}
        - {name: istioctl-1-31-4-tmp, emptyDir: {}}
