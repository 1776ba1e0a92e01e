# A template's name is the digest of its content, and its Pods are charged for that content. Someone who
# could take the name first would block those Pods, or swap the content once they are admitted.
# Deleting one is harmless: the controller or the next Pod brings it back.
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
---
# Kueue counts nothing for a placeholder, so the webhook puts the price in the Workload, and notes that it has. Without
# that, the Pod would run outside its quota once its claim is filled. Kueue tries a refused Workload again.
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
# The webhook trades a Pod's charge for claims when the Pod is created, and cannot later. One that keeps its charge
# would wait for ever, or start with no GPU on a Node that advertises the quota resource. Its controller tries again.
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
  # With another quotaResource, put that in place of gpu.das.openshift.io/mem. A TrainJob's record is in the
  # environment, and a Pod for DAS keeps its charge.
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
