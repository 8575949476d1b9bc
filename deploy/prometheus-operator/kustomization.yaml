# The sidecar with a PodMonitor, alerts and a dashboard. Needs the Prometheus Operator's CRDs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - ../sidecar
  - podmonitor.yaml
  - alerts.generated.yaml

configMapGenerator:
  - name: oncegate-dashboard
    files: [oncegate.json=dashboard.generated.json]
    options:
      disableNameSuffixHash: true
      labels: { grafana_dashboard: "1" }
