apiVersion: v1
kind: ServiceAccount
metadata: {name: multikueue, namespace: kueue-system}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: multikueue-token
  namespace: kueue-system
  annotations: {kubernetes.io/service-account.name: multikueue}
---
# Every kind that Kueue 0.19 can dispatch. The role in Kueue's own guide lacks `patch` on Jobs, without which an
# elastic Job stays suspended on the worker after a scale-down.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: multikueue}
rules:
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads, workloads/status]
  verbs: &manage [get, list, watch, create, update, patch, delete]
- {apiGroups: [""], resources: [pods], verbs: *manage}
- {apiGroups: [apps], resources: [statefulsets], verbs: *manage}
- {apiGroups: [batch], resources: [jobs], verbs: *manage}
- {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: *manage}
- {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: *manage}
- {apiGroups: [kubeflow.org], resources: [mpijobs, pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs], verbs: *manage}
- {apiGroups: [trainer.kubeflow.org], resources: [trainjobs], verbs: *manage}
- {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: *manage}
- {apiGroups: [workload.codeflare.dev], resources: [appwrappers], verbs: *manage}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: multikueue}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: multikueue}
subjects:
- {kind: ServiceAccount, name: multikueue, namespace: kueue-system}
