{{- $value := trim (.Values.token.value | default "") }}
{{- if eq (empty $value) (empty .Values.token.existingSecret) }}
{{- fail "set exactly one of token.value and token.existingSecret; `openssl rand -hex 32` makes a good token.value" }}
{{- end }}
{{- if $value }}
{{- /* Checked here and not by the schema, whose error would print the value. */}}
{{- if not (regexMatch "^[!-~]{32,}$" $value) }}
{{- fail "token.value needs at least 32 ASCII characters and no space; `openssl rand -hex 32` makes a good one" }}
{{- end }}
{{- range uniq (list .Release.Namespace .Values.argocd.namespace) }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "offshoot.tokenSecret" $ | quote }}
  namespace: {{ . | quote }}
  labels:
    {{- include "offshoot.labels" $ | nindent 4 }}
    {{- if eq . $.Values.argocd.namespace }}
    app.kubernetes.io/part-of: argocd
    {{- end }}
data:
  token: {{ b64enc $value | quote }}
{{- end }}
{{- end }}
