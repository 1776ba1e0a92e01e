# Written by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll-registration
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [slicetoll-webhooks]
  verbs: [list, watch, patch]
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: slicetoll-webhooks
  labels:
    app.kubernetes.io/name: slicetoll
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/slicetoll
