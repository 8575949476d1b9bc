{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  {{- include "oncegate.metadata" (list . .Values.podMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "oncegate.podLabels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: gate-metrics
      interval: {{ .Values.podMonitor.interval | nospace }}
{{- end }}
