apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Values.plugin.name | quote }}
  namespace: {{ .Values.argocd.namespace | quote }}
  labels:
    {{- include "offshoot.labels" . | nindent 4 }}
    app.kubernetes.io/part-of: argocd
data:
  baseUrl: {{ .Values.plugin.baseUrl | default (printf "http://offshoot.%s.svc:8080" .Release.Namespace) | trimSuffix "/" | quote }}
  token: {{ printf "$%s:token" (include "offshoot.tokenSecret" .) | quote }}
