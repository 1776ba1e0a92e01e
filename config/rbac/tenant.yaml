# What a team needs for `slicetoll usage` and `explain`. It shows no other team's names. No install applies it:
#   sed 's/my-team/vision/' tenant.yaml | kubectl apply -f -
# The name stands for the team's namespace, its ClusterQueue and its group of users.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slicetoll-tenant
  namespace: my-team
rules:
- apiGroups: [""]
  resources: [pods, events, limitranges, resourcequotas]
  verbs: [get, list]
# Add the groups of your in-house kinds.
- apiGroups:
  - apps
  - batch
  - jobset.x-k8s.io
  - kubeflow.org
  - kueue.x-k8s.io
  - leaderworkerset.x-k8s.io
  - ray.io
  - resource.k8s.io
  - sparkoperator.k8s.io
  - trainer.kubeflow.org
  - workload.codeflare.dev
  resources: ["*"]
  verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slicetoll-tenant
  namespace: my-team
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slicetoll-tenant}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: my-team}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll-tenant-my-team
rules:
- apiGroups: [kueue.x-k8s.io]
  resources: [clusterqueues]
  resourceNames: [my-team]
  verbs: [get]
- apiGroups: ["", kueue.x-k8s.io, resource.k8s.io]
  resources: [nodes, resourceflavors, resourceslices, deviceclasses, devicetaintrules]
  verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicetoll-tenant-my-team
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slicetoll-tenant-my-team}
subjects:
- {apiGroup: rbac.authorization.k8s.io, kind: Group, name: my-team}
