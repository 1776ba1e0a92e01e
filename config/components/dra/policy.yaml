# A template's name is the digest of its content, and its Pods are charged for that content. Someone who
# could take the name first would block those Pods, or swap the content once they are admitted.
# Deleting one is harmless: the next Pod brings it back.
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
  # The spec is immutable. The labels keep a template in our watch, and an owner would take it along.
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
# A claim from a placeholder asks for nothing until the webhook fills it. If the registration is out of date or gone,
# its Pod would start with no GPU, in silence. Kubernetes tries a refused claim again.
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
