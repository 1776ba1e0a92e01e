# Written by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll-dra
rules:
- apiGroups: [resource.k8s.io]
  resources: [resourceclaimtemplates]
  verbs: [get, list, watch, create]
- apiGroups: [slicetoll.io]
  resources: [reservednames]
  verbs: [use]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicetoll-dra
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slicetoll-dra}
subjects:
- {kind: ServiceAccount, name: kueue-controller-manager, namespace: kueue-system}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slicetoll-reserved-names
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [resource.k8s.io]
      apiVersions: ["*"]
      operations: [CREATE, UPDATE]
      resources: [resourceclaimtemplates]
  matchConditions:
  - name: reserved
    expression: object.metadata.name.startsWith('slicetoll-')
  - name: created-relabelled-or-adopted
    expression: >-
      oldObject == null
      || object.metadata.?labels != oldObject.metadata.?labels
      || object.metadata.?ownerReferences != oldObject.metadata.?ownerReferences
  validations:
  - expression: authorizer.group('slicetoll.io').resource('reservednames').check('use').allowed()
    reason: Forbidden
    message: ResourceClaimTemplates whose names start with slicetoll- are reserved for slicetoll; use another name
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slicetoll-reserved-names
spec:
  policyName: slicetoll-reserved-names
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slicetoll-filled-claims
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {slicetoll.io/placeholder: "true"}
    resourceRules:
    - apiGroups: [resource.k8s.io]
      apiVersions: ["*"]
      operations: [CREATE]
      resources: [resourceclaims]
  validations:
  - expression: "[dyn(object.?spec.?devices.?requests.orValue([]))].exists(r, r != null && size(r) > 0)"  # it may be null
    reason: Forbidden
    message: slicetoll's webhook for ResourceClaims did not fill this claim; install again, or run slicetoll doctor
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slicetoll-filled-claims
spec:
  policyName: slicetoll-filled-claims
  validationActions: [Deny]
