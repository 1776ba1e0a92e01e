# What the DRA back end needs on top of the `slicetoll` role. It never changes or deletes a template.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll-dra
rules:
- apiGroups: [resource.k8s.io]
  resources: [resourceclaimtemplates]
  verbs: [get, list, watch, create]
# What a user's own claim asks for.
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims, deviceclasses]
  verbs: [get]
# Not an API: policy.yaml asks for this permission before it lets anyone use a reserved name.
- apiGroups: [slicetoll.io]
  resources: [reservednames]
  verbs: [use]
