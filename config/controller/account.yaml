apiVersion: v1
kind: ServiceAccount
metadata:
  name: slicetoll-controller
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicetoll-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slicetoll-controller}
subjects:
- {kind: ServiceAccount, name: slicetoll-controller, namespace: kueue-system}
