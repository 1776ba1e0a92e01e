# Required, such as registry.example/slicetoll:0.1.0.
image: ""
imagePullSecrets: []

# The content of the settings file: see docs/reference.md.
settings: {}

# The output of `slicetoll manifests`, through --set-file. The chart asks for it when the settings
# change which requests are reviewed in a way that it cannot work out.
webhooks: ""

kueueNamespace: kueue-system
replicas: 2
resources:
  requests: {cpu: 100m, memory: 192Mi}
  limits: {memory: 1Gi}
priorityClassName: ""
nodeSelector: {}
tolerations: []

# Whether to run `slicetoll advertise`: true, false or auto. With auto it runs on the DAS back end, unless Nodes have
# the quota resource from someone else.
advertise: auto
# Add a ServiceMonitor and alerts for the Prometheus operator.
prometheus: false
