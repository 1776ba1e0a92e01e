# For the Prometheus operator.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [monitor.yaml, alerts.yaml]
# Grafana's sidecar loads the ConfigMaps that have this label.
configMapGenerator:
- name: slicetoll-dashboard
  namespace: kueue-system
  files: [slicetoll.json=dashboard.json]
  options:
    disableNameSuffixHash: true
    labels: {grafana_dashboard: "1"}
