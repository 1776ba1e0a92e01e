# What `slicetoll doctor` needs. No install applies it: bind it to whoever runs the command.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll-doctor
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingadmissionpolicies, validatingadmissionpolicybindings]
  verbs: [get, list]
- apiGroups: ["", node.k8s.io, resource.k8s.io]
  resources: [namespaces, services, configmaps, runtimeclasses, deviceclasses]
  verbs: [get]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [slicetoll-tls]
  verbs: [get]
- apiGroups: [""]
  resources: [namespaces, nodes, pods, events, limitranges, resourcequotas]
  verbs: [list]
- apiGroups: [resource.k8s.io]
  resources: [deviceclasses, resourceslices, devicetaintrules, resourceclaims, resourceclaimtemplates]
  verbs: [list]
# Add the groups of your in-house kinds.
- apiGroups:
  - apps
  - batch
  - jobset.x-k8s.io
  - kubeflow.org
  - kueue.x-k8s.io
  - leaderworkerset.x-k8s.io
  - policy
  - ray.io
  - sparkoperator.k8s.io
  - trainer.kubeflow.org
  - workload.codeflare.dev
  resources: ["*"]
  verbs: [list]
# A dry run needs the right to create. This is better granted by a Role in --namespace alone.
- apiGroups: ["", batch, resource.k8s.io]
  resources: [pods, jobs, resourceclaimtemplates]
  verbs: [create]
