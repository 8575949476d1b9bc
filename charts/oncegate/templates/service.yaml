{{- if .Values.standalone }}
apiVersion: v1
kind: Service
metadata:
  {{- include "oncegate.metadata" (list . dict) | nindent 2 }}
  {{- with .Values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "oncegate.podLabels" . | nindent 4 }}
  ports:
    - name: {{ if .Values.config.tls }}https{{ else }}http{{ end }}
      port: {{ .Values.service.port }}
      targetPort: oncegate
{{- end }}
