# All that the controller may do. It writes, so it has an account of its own, never Kueue's or the webhook's.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll-controller
rules:
# Nodes' labels and resources. A patch of the status can set labels, and cannot touch the spec.
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
- {apiGroups: [resource.k8s.io], resources: [resourceslices, devicetaintrules], verbs: [list, watch]}
- {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [list, watch]}  # Volcano needs those resources
# Waiting Workloads, what they are counted by, and the summary of each flavor's Nodes.
- {apiGroups: [kueue.x-k8s.io], resources: [localqueues, clusterqueues], verbs: [list, watch]}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads, resourceflavors], verbs: [list, watch, patch]}
# The quota of ClusterQueues that have a share, and their flavors. It can make no queue, and delete nothing.
- {apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [get, patch]}
- {apiGroups: [kueue.x-k8s.io], resources: [resourceflavors], verbs: [create]}
- {apiGroups: [kueue.x-k8s.io], resources: [cohorts], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
# Who holds which slices, and which queues run their jobs elsewhere.
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
- {apiGroups: [kueue.x-k8s.io], resources: [admissionchecks], verbs: [list, watch]}
# Our claim templates, when one is deleted that is still needed. The policy on their names asks for the second right.
- {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list, watch, create]}
- {apiGroups: [slicetoll.io], resources: [reservednames], verbs: [use]}
# The webhook's Deployment, to know which settings its pods run.
- {apiGroups: [apps], resources: [deployments], resourceNames: [kueue-controller-manager], verbs: [list, watch]}
