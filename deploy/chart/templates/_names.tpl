{{/* Without app.kubernetes.io/instance, which Argo CD overwrites when it tracks by label. */}}
{{- define "offshoot.selector" -}}
app.kubernetes.io/name: offshoot
{{- end }}

{{- define "offshoot.labels" -}}
{{ include "offshoot.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The metadata of an object that is named offshoot, in the release's namespace. */}}
{{- define "offshoot.metadata" -}}
name: offshoot
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "offshoot.labels" . | nindent 2 }}
{{- end }}

{{- define "offshoot.tokenSecret" -}}
{{ .Values.token.existingSecret | default (printf "%s-token" .Values.plugin.name) }}
{{- end }}

{{- define "offshoot.subjects" -}}
subjects:
  - kind: ServiceAccount
    name: offshoot
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
