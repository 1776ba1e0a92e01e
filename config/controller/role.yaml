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
- {apiGroups: [""], resources: [limitranges], verbs: [list, watch]}
# The quota of ClusterQueues that have a share, and their flavors. It can make no queue, and delete none.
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
# Making room: which jobs are movable, evicting them as Kueue does, and giving the waiting Pod's claim its devices.
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list, watch]}  # also the webhook's own
- {apiGroups: [jobset.x-k8s.io, leaderworkerset.x-k8s.io], resources: [jobsets, leaderworkersets], verbs: [list, watch]}
- apiGroups: [kubeflow.org, trainer.kubeflow.org]
  resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs, trainjobs]
  verbs: [list, watch]
- {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [list, watch]}
- {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [list, watch]}
- {apiGroups: [workload.codeflare.dev], resources: [appwrappers], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [get]}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads/status], verbs: [patch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims, deviceclasses], verbs: [get]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaims/status, resourceclaims/binding], verbs: [patch]}
# What it finds out in place of settings, and the way from Kueue's webhooks to Kueue's Configuration.
- {apiGroups: [""], resources: [configmaps], resourceNames: [slicetoll-found], verbs: [get, list, watch, patch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
- {apiGroups: [""], resources: [services], verbs: [get]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [kueue-manager-config], verbs: [get]}
