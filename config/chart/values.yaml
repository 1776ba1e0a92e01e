# Required, such as registry.example/slicetoll:TAG.
image: ""
imagePullSecrets: []

# The content of the settings file: see docs/reference.md. --set-file settings=FILE takes the file as it is.
settings: {}

# The controller keeps the webhooks in step with the settings. To have them written out instead, give the output of
# `slicetoll manifests --config FILE --namespace NAMESPACE` by `--server-side=false --set-file webhooks=FILE`, anew for
# each change of settings or release. Nothing is found out then, so the settings must name the backend.
webhooks: ""

kueueNamespace: kueue-system
replicas: 2
resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 1Gi}
# The controller's, in place of those in files/controller.yaml.
controllerResources: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []

# Whether the controller keeps the quota resource in Nodes' status: true, false or auto. With auto it does so for DAS,
# Volcano and topology-aware flavors, unless Nodes have that resource from someone else.
advertise: auto
# Add a ServiceMonitor and alerts for the Prometheus operator, and a dashboard for Grafana.
prometheus: false
