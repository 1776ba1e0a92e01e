{{- if .Values.prometheus }}
{{- $default := (.Files.Get "files/settings.yaml" | fromYaml).defaults.quotaResource }}
{{- $resource := (include "slicetoll.settings" . | fromJson).quotaResource }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: slicetoll-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels: {grafana_dashboard: "1"}
data:
  slicetoll.json: {{ .Files.Get "files/dashboard.yaml" | replace $default $resource | fromYaml | toJson | quote }}
{{- end }}
