# All that the controller may do. It writes, so it has an account of its own, never Kueue's or the webhook's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll-controller
rules:
# Nodes: the model's label, and the quota resource in their status.
- {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
- {apiGroups: [resource.k8s.io], resources: [resourceslices], verbs: [list, watch]}
# The webhook's Deployment, to know which settings its pods run.
- {apiGroups: [apps], resources: [deployments], resourceNames: [kueue-controller-manager], verbs: [list, watch]}
