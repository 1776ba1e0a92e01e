# With no `create`, the controller cannot bring back what an uninstall has deleted.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll-registration
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [slicetoll-webhooks]
  verbs: [list, watch, patch]
# The one that was written out, which goes when the other is in force.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [slicetoll]
  verbs: [list, watch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicetoll-registration
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slicetoll-registration}
subjects:
- {kind: ServiceAccount, name: slicetoll-controller, namespace: kueue-system}
