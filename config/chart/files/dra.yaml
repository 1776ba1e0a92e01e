# Written by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll-dra
rules:
- apiGroups: [resource.k8s.io]
  resources: [resourceclaimtemplates]
  verbs: [get, list, watch, create]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims, deviceclasses]
  verbs: [get]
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
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slicetoll-counted-workloads
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [kueue.x-k8s.io]
      apiVersions: ["*"]
      operations: [CREATE]
      resources: [workloads]
  validations:
  - expression: >-
      object.metadata.?annotations[?'slicetoll.io/reservation'].hasValue()
      || !object.?spec.?podSets.orValue([]).exists(p, p.?template.?spec.?resourceClaims.orValue([]).exists(c,
      c.?resourceClaimTemplateName.orValue('').startsWith('slicetoll-for-')))
    reason: Forbidden
    message: slicetoll's webhook did not count this Workload's slices; install again, or run slicetoll doctor
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slicetoll-counted-workloads
spec:
  policyName: slicetoll-counted-workloads
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: slicetoll-completed-pods
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
  matchConditions:
  - name: still-has-our-charge
    expression: >-
      (object.spec.containers + object.spec.?initContainers.orValue([])).exists(c,
      c.?resources.?limits[?'gpu.das.openshift.io/mem'].orValue('0') != '0'
      && (object.metadata.?annotations[?'slicetoll.io/request'].hasValue()
      || c.?env.orValue([]).exists(e, e.name == 'SLICETOLL_REQUEST')))
      && !object.metadata.?annotations[?'das.openshift.io/mig-profiles'].hasValue()
  validations:
  - expression: "false"
    reason: Forbidden
    message: slicetoll's webhook did not give this Pod its slices; install again, or run slicetoll doctor
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: slicetoll-completed-pods
spec:
  policyName: slicetoll-completed-pods
  validationActions: [Deny]
