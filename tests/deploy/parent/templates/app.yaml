{{- $gate := .Subcharts.oncegate }}
apiVersion: apps/v1
kind: {{ ternary "StatefulSet" "Deployment" $gate.Values.persistence.enabled }}
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: 3
  {{- if $gate.Values.persistence.enabled }}
  volumeClaimTemplates:
    {{- include "oncegate.volumeClaimTemplate" $gate | nindent 4 }}
  {{- end }}
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels:
        app: shop
        {{- include "oncegate.podLabels" $gate | nindent 8 }}
      annotations:
        {{- include "oncegate.podAnnotations" $gate | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ include "oncegate.gracePeriod" $gate | add 30 }}
      securityContext: { fsGroup: 65532 }
      initContainers:
        {{- include "oncegate.sidecar" $gate | nindent 8 }}
      volumes:
        {{- include "oncegate.volumes" $gate | nindent 8 }}
      containers:
        - name: app
          image: registry.example.com/shop:1.0.0
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            seccompProfile: { type: RuntimeDefault }
