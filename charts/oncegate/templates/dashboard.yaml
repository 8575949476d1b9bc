{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "oncegate.fullname" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "oncegate.labels" . | fromYaml) .Values.dashboard.labels | toYaml | nindent 4 }}
data:
  oncegate.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
