{{- $operators := list }}
{{- if .Values.monitoring.prometheus }}
{{- $operators = append $operators (dict "api" "monitoring.coreos.com/v1" "scrape" "PodMonitor" "rule" "PrometheusRule") }}
{{- end }}
{{- if .Values.monitoring.victoriaMetrics }}
{{- $operators = append $operators (dict "api" "operator.victoriametrics.com/v1beta1" "scrape" "VMPodScrape" "rule" "VMRule") }}
{{- end }}
{{- $metadata := include "offshoot.metadata" . | fromYaml }}
{{- $_ := merge $metadata.labels (.Values.monitoring.labels | default dict) }}
{{- range $operators }}
---
apiVersion: {{ .api }}
kind: {{ .scrape }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "offshoot.selector" $ | nindent 6 }}
  podMetricsEndpoints:
    - {port: http, path: /metrics, interval: {{ $.Values.monitoring.interval }}}
{{- if $.Values.monitoring.alerts }}
---
apiVersion: {{ .api }}
kind: {{ .rule }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- $.Files.Get "alerts.yaml" | replace "NAMESPACE" $.Release.Namespace | fromYaml | toYaml | nindent 2 }}
{{- end }}
{{- end }}
