# The ResourceClaims that hold a place on a card. The controller can make and delete claims nowhere else.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slicetoll-holds
  namespace: kueue-system
rules:
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slicetoll-holds
  namespace: kueue-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slicetoll-holds}
subjects:
- {kind: ServiceAccount, name: slicetoll-controller, namespace: kueue-system}
