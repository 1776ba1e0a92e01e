# Written by make generate. Do not edit.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: slicetoll
  labels:
    app.kubernetes.io/name: slicetoll
  annotations:
    cert-manager.io/inject-ca-from: kueue-system/slicetoll
    slicetoll.io/printed-for: '{"namespace":"kueue-system","kueueNamespace":"kueue-system","mode":"enforce","backend":"das","quotaResource":"gpu.das.openshift.io/mem","manageJobsWithoutQueueName":false,"exemptNamespaces":[],"managedNamespaceSelector.matchLabels":{},"managedNamespaceSelector.matchExpressions":[],"unqueued":"allow","das.schedulerName":"das-scheduler","dra.priceUserTemplates":false,"gpus.chargeWhole":false,"multiKueue.enabled":true,"resize.autoElastic":false,"kinds":[]}'
webhooks:
- name: pods.v1.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-pod
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - ""
    apiVersions:
    - v1
    resources:
    - pods
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: (((object.?metadata.?annotations[?'slicetoll.io/request'].hasValue() || object.?metadata.?annotations[?'das.openshift.io/mig-profiles'].hasValue()) || (object.?spec.?containers.orValue(null) != null && object.?spec.?containers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains('/') && (k in ['gpu.das.openshift.io/mem', 'slicetoll.io/gpu-memory'] || k.contains('nvidia.com/mig-') || k.contains('mig.das.com/')) && (v.?resources.?limits.value()[k] != '0' || object.spec.?schedulerName.orValue('') != 'default-scheduler')) || v.?resources.?requests.orValue({}).exists(k, k.contains('/') && (k in ['gpu.das.openshift.io/mem', 'slicetoll.io/gpu-memory'] || k.contains('nvidia.com/mig-') || k.contains('mig.das.com/')) && (v.?resources.?requests.value()[k] != '0' || object.spec.?schedulerName.orValue('') != 'default-scheduler'))) || v.?env.orValue(null) != null && v.?env.value().exists(v, v.name == 'SLICETOLL_REQUEST')) || object.?spec.?initContainers.orValue(null) != null && object.?spec.?initContainers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains('/') && (k in ['gpu.das.openshift.io/mem', 'slicetoll.io/gpu-memory'] || k.contains('nvidia.com/mig-') || k.contains('mig.das.com/')) && (v.?resources.?limits.value()[k] != '0' || object.spec.?schedulerName.orValue('') != 'default-scheduler')) || v.?resources.?requests.orValue({}).exists(k, k.contains('/') && (k in ['gpu.das.openshift.io/mem', 'slicetoll.io/gpu-memory'] || k.contains('nvidia.com/mig-') || k.contains('mig.das.com/')) && (v.?resources.?requests.value()[k] != '0' || object.spec.?schedulerName.orValue('') != 'default-scheduler'))) || v.?env.orValue(null) != null && v.?env.value().exists(v, v.name == 'SLICETOLL_REQUEST'))) || object.?spec.?resourceClaims.orValue(null) != null && object.?spec.?resourceClaims.value().exists(v, [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith('slicetoll-')))) || oldObject != null && ((oldObject.?metadata.?annotations[?'slicetoll.io/request'].hasValue() || oldObject.?metadata.?annotations[?'das.openshift.io/mig-profiles'].hasValue()) || (oldObject.?spec.?containers.orValue(null) != null && oldObject.?spec.?containers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains('/') && (k in ['gpu.das.openshift.io/mem', 'slicetoll.io/gpu-memory'] || k.contains('nvidia.com/mig-') || k.contains('mig.das.com/')) && (v.?resources.?limits.value()[k] != '0' || object.spec.?schedulerName.orValue('') != 'default-scheduler')) || v.?resources.?requests.orValue({}).exists(k, k.contains('/') && (k in ['gpu.das.openshift.io/mem', 'slicetoll.io/gpu-memory'] || k.contains('nvidia.com/mig-') || k.contains('mig.das.com/')) && (v.?resources.?requests.value()[k] != '0' || object.spec.?schedulerName.orValue('') != 'default-scheduler'))) || v.?env.orValue(null) != null && v.?env.value().exists(v, v.name == 'SLICETOLL_REQUEST')) || oldObject.?spec.?initContainers.orValue(null) != null && oldObject.?spec.?initContainers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains('/') && (k in ['gpu.das.openshift.io/mem', 'slicetoll.io/gpu-memory'] || k.contains('nvidia.com/mig-') || k.contains('mig.das.com/')) && (v.?resources.?limits.value()[k] != '0' || object.spec.?schedulerName.orValue('') != 'default-scheduler')) || v.?resources.?requests.orValue({}).exists(k, k.contains('/') && (k in ['gpu.das.openshift.io/mem', 'slicetoll.io/gpu-memory'] || k.contains('nvidia.com/mig-') || k.contains('mig.das.com/')) && (v.?resources.?requests.value()[k] != '0' || object.spec.?schedulerName.orValue('') != 'default-scheduler'))) || v.?env.orValue(null) != null && v.?env.value().exists(v, v.name == 'SLICETOLL_REQUEST'))) || oldObject.?spec.?resourceClaims.orValue(null) != null && oldObject.?spec.?resourceClaims.value().exists(v, [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith('slicetoll-'))))) && (request.operation == 'CREATE' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (object.?metadata.?annotations[?'slicetoll.io/request'] != oldObject.?metadata.?annotations[?'slicetoll.io/request'] || object.?metadata.?annotations[?'das.openshift.io/mig-profiles'] != oldObject.?metadata.?annotations[?'das.openshift.io/mig-profiles'] || object.?metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'] != oldObject.?metadata.?annotations[?'kubectl.kubernetes.io/last-applied-configuration'] || object.?spec.?containers != oldObject.?spec.?containers || object.?spec.?initContainers != oldObject.?spec.?initContainers || object.?spec.?resourceClaims != oldObject.?spec.?resourceClaims || object.?spec.?schedulerName != oldObject.?spec.?schedulerName || object.?spec.?runtimeClassName != oldObject.?spec.?runtimeClassName || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('') == 'Apply' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))
- name: jobs.v1.batch.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-job
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - batch
    apiVersions:
    - v1
    resources:
    - jobs
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || object.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue()) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || (oldObject.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue() || oldObject.?spec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''].hasValue()))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager''))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers || request.?options.?fieldManager.orValue('''').startsWith(''helm'')))'
- name: deployments.v1.apps.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-deployment
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - deployments
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' && ((object.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue() || object.?spec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''].hasValue()) || (object.?spec.?template.?spec.?containers.orValue(null) != null && object.?spec.?template.?spec.?containers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))) || object.?spec.?template.?spec.?initContainers.orValue(null) != null && object.?spec.?template.?spec.?initContainers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/'')))))) || object.?spec.?template.?spec.?resourceClaims.orValue(null) != null && object.?spec.?template.?spec.?resourceClaims.value().exists(v, [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-'')))) || object.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue()) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') && (((object.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue() || object.?spec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''].hasValue()) || (object.?spec.?template.?spec.?containers.orValue(null) != null && object.?spec.?template.?spec.?containers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))) || object.?spec.?template.?spec.?initContainers.orValue(null) != null && object.?spec.?template.?spec.?initContainers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/'')))))) || object.?spec.?template.?spec.?resourceClaims.orValue(null) != null && object.?spec.?template.?spec.?resourceClaims.value().exists(v, [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-'')))) || ((oldObject.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue() || oldObject.?spec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''].hasValue()) || (oldObject.?spec.?template.?spec.?containers.orValue(null) != null && oldObject.?spec.?template.?spec.?containers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))) || oldObject.?spec.?template.?spec.?initContainers.orValue(null) != null && oldObject.?spec.?template.?spec.?initContainers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/'')))))) || oldObject.?spec.?template.?spec.?resourceClaims.orValue(null) != null && oldObject.?spec.?template.?spec.?resourceClaims.value().exists(v, [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-''))))) || (oldObject.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue() || oldObject.?spec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''].hasValue()))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager''))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers || request.?options.?fieldManager.orValue('''').startsWith(''helm'')))'
- name: statefulsets.v1.apps.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-statefulset
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - apps
    apiVersions:
    - v1
    resources:
    - statefulsets
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' && ((object.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue() || object.?spec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''].hasValue()) || (object.?spec.?template.?spec.?containers.orValue(null) != null && object.?spec.?template.?spec.?containers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))) || object.?spec.?template.?spec.?initContainers.orValue(null) != null && object.?spec.?template.?spec.?initContainers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/'')))))) || object.?spec.?template.?spec.?resourceClaims.orValue(null) != null && object.?spec.?template.?spec.?resourceClaims.value().exists(v, [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-'')))) || object.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue()) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') && (((object.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue() || object.?spec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''].hasValue()) || (object.?spec.?template.?spec.?containers.orValue(null) != null && object.?spec.?template.?spec.?containers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))) || object.?spec.?template.?spec.?initContainers.orValue(null) != null && object.?spec.?template.?spec.?initContainers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/'')))))) || object.?spec.?template.?spec.?resourceClaims.orValue(null) != null && object.?spec.?template.?spec.?resourceClaims.value().exists(v, [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-'')))) || ((oldObject.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue() || oldObject.?spec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''].hasValue()) || (oldObject.?spec.?template.?spec.?containers.orValue(null) != null && oldObject.?spec.?template.?spec.?containers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))) || oldObject.?spec.?template.?spec.?initContainers.orValue(null) != null && oldObject.?spec.?template.?spec.?initContainers.value().exists(v, (v.?resources.?limits.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))) || v.?resources.?requests.orValue({}).exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/'')))))) || oldObject.?spec.?template.?spec.?resourceClaims.orValue(null) != null && oldObject.?spec.?template.?spec.?resourceClaims.value().exists(v, [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-''))))) || (oldObject.?spec.?template.?metadata.?annotations[?''slicetoll.io/request''].hasValue() || oldObject.?spec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''].hasValue()))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager''))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers || request.?options.?fieldManager.orValue('''').startsWith(''helm'')))'
- name: jobsets.v1alpha2.jobset.x-k8s.io.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-jobset
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - jobset.x-k8s.io
    apiVersions:
    - v1alpha2
    resources:
    - jobsets
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?replicatedJobs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?replicatedJobs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager''))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: leaderworkersets.v1.leaderworkerset.x-k8s.io.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-leaderworkerset
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - leaderworkerset.x-k8s.io
    apiVersions:
    - v1
    resources:
    - leaderworkersets
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' && ([dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k1, [dyn(v[?k1].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))))))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-'')))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k1, [dyn(v[?k1].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))))))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-''))))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue())))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') && (([dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k1, [dyn(v[?k1].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))))))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-'')))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k1, [dyn(v[?k1].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))))))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-''))))))))) || ([dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k1, [dyn(v[?k1].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))))))))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-'')))))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k1, [dyn(v[?k1].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/''))))))))))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-'')))))))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?leaderWorkerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager''))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: pytorchjobs.v1.kubeflow.org.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-pytorchjob
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - pytorchjobs
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?pytorchReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?pytorchReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || [dyn(object.?spec.?pytorchReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?pytorchReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''slicetoll.io/request''] != o[?k].?template.?metadata.?annotations[?''slicetoll.io/request'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request'']) != o.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request''])))) || [dyn(object.?spec.?pytorchReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?pytorchReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != o[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) != o.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']))))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: tfjobs.v1.kubeflow.org.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-tfjob
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - tfjobs
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?tfReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?tfReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || [dyn(object.?spec.?tfReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?tfReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''slicetoll.io/request''] != o[?k].?template.?metadata.?annotations[?''slicetoll.io/request'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request'']) != o.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request''])))) || [dyn(object.?spec.?tfReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?tfReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != o[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) != o.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']))))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: xgboostjobs.v1.kubeflow.org.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-xgboostjob
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - xgboostjobs
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?xgbReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?xgbReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || [dyn(object.?spec.?xgbReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?xgbReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''slicetoll.io/request''] != o[?k].?template.?metadata.?annotations[?''slicetoll.io/request'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request'']) != o.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request''])))) || [dyn(object.?spec.?xgbReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?xgbReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != o[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) != o.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']))))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: paddlejobs.v1.kubeflow.org.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-paddlejob
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - paddlejobs
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?paddleReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?paddleReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || [dyn(object.?spec.?paddleReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?paddleReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''slicetoll.io/request''] != o[?k].?template.?metadata.?annotations[?''slicetoll.io/request'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request'']) != o.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request''])))) || [dyn(object.?spec.?paddleReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?paddleReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != o[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) != o.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']))))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: jaxjobs.v1.kubeflow.org.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-jaxjob
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - jaxjobs
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?jaxReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?jaxReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || [dyn(object.?spec.?jaxReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?jaxReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''slicetoll.io/request''] != o[?k].?template.?metadata.?annotations[?''slicetoll.io/request'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request'']) != o.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request''])))) || [dyn(object.?spec.?jaxReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?jaxReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != o[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) != o.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']))))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: mpijobs.v2beta1.kubeflow.org.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-mpijob
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Exact
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v2beta1
    resources:
    - mpijobs
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?mpiReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?mpiReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || [dyn(object.?spec.?mpiReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?mpiReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''slicetoll.io/request''] != o[?k].?template.?metadata.?annotations[?''slicetoll.io/request'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request'']) != o.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request''])))) || [dyn(object.?spec.?mpiReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?mpiReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != o[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) != o.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']))))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: mpijobs.v1.kubeflow.org.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-mpijob
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Exact
  rules:
  - apiGroups:
    - kubeflow.org
    apiVersions:
    - v1
    resources:
    - mpijobs
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' && ([dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?mpiReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?mpiReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k1, [dyn(v[?k1].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.contains(''/'') && (k in [''gpu.das.openshift.io/mem'', ''slicetoll.io/gpu-memory''] || k.contains(''nvidia.com/mig-'') || k.contains(''mig.das.com/'')))))))))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?mpiReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-'')))))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?mpiReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?mpiReplicaSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || [dyn(object.?spec.?mpiReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?mpiReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''slicetoll.io/request''] != o[?k].?template.?metadata.?annotations[?''slicetoll.io/request'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request'']) != o.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request''])))) || [dyn(object.?spec.?mpiReplicaSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?mpiReplicaSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != o[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) != o.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']))))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: trainjobs.v1alpha1.trainer.kubeflow.org.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-trainjob
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - trainer.kubeflow.org
    apiVersions:
    - v1alpha1
    resources:
    - trainjobs
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager''))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: rayclusters.v1.ray.io.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-raycluster
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayclusters
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?headGroupSpec.orValue(0))].exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerGroupSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?headGroupSpec.orValue(0))].exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerGroupSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || object.?spec.?headGroupSpec.?template.?metadata.?annotations[?''slicetoll.io/request''] != oldObject.?spec.?headGroupSpec.?template.?metadata.?annotations[?''slicetoll.io/request''] || object.?spec.?headGroupSpec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != oldObject.?spec.?headGroupSpec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] || [dyn(object.?spec.?workerGroupSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?workerGroupSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''slicetoll.io/request''] != o[?k].?template.?metadata.?annotations[?''slicetoll.io/request'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request'']) != o.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request''])))) || [dyn(object.?spec.?workerGroupSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?workerGroupSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != o[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) != o.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']))))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: rayjobs.v1.ray.io.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-rayjob
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayjobs
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?rayClusterSpec.orValue(0))].exists(v, type(v) == map && [dyn(v.?headGroupSpec.orValue(0))].exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue())))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?rayClusterSpec.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerGroupSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?submitterPodTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?rayClusterSpec.orValue(0))].exists(v, type(v) == map && [dyn(v.?headGroupSpec.orValue(0))].exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?rayClusterSpec.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerGroupSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?submitterPodTemplate.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || object.?spec.?rayClusterSpec.?headGroupSpec.?template.?metadata.?annotations[?''slicetoll.io/request''] != oldObject.?spec.?rayClusterSpec.?headGroupSpec.?template.?metadata.?annotations[?''slicetoll.io/request''] || object.?spec.?rayClusterSpec.?headGroupSpec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != oldObject.?spec.?rayClusterSpec.?headGroupSpec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] || [dyn(object.?spec.?rayClusterSpec.?workerGroupSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?rayClusterSpec.?workerGroupSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''slicetoll.io/request''] != o[?k].?template.?metadata.?annotations[?''slicetoll.io/request'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request'']) != o.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request''])))) || [dyn(object.?spec.?rayClusterSpec.?workerGroupSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?rayClusterSpec.?workerGroupSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != o[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) != o.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''])))) || object.?spec.?submitterPodTemplate.?metadata.?annotations[?''slicetoll.io/request''] != oldObject.?spec.?submitterPodTemplate.?metadata.?annotations[?''slicetoll.io/request''] || object.?spec.?submitterPodTemplate.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != oldObject.?spec.?submitterPodTemplate.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: rayservices.v1.ray.io.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-rayservice
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - ray.io
    apiVersions:
    - v1
    resources:
    - rayservices
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?rayClusterConfig.orValue(0))].exists(v, type(v) == map && [dyn(v.?headGroupSpec.orValue(0))].exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue())))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?rayClusterConfig.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerGroupSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue())))))))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?rayClusterConfig.orValue(0))].exists(v, type(v) == map && [dyn(v.?headGroupSpec.orValue(0))].exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue()))))))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?rayClusterConfig.orValue(0))].exists(v, type(v) == map && [dyn(v.?workerGroupSpecs.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || object.?spec.?rayClusterConfig.?headGroupSpec.?template.?metadata.?annotations[?''slicetoll.io/request''] != oldObject.?spec.?rayClusterConfig.?headGroupSpec.?template.?metadata.?annotations[?''slicetoll.io/request''] || object.?spec.?rayClusterConfig.?headGroupSpec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != oldObject.?spec.?rayClusterConfig.?headGroupSpec.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] || [dyn(object.?spec.?rayClusterConfig.?workerGroupSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?rayClusterConfig.?workerGroupSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''slicetoll.io/request''] != o[?k].?template.?metadata.?annotations[?''slicetoll.io/request'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request'']) != o.map(v, v.?template.?metadata.?annotations[?''slicetoll.io/request''])))) || [dyn(object.?spec.?rayClusterConfig.?workerGroupSpecs.orValue([]))].exists(n, [dyn(oldObject.?spec.?rayClusterConfig.?workerGroupSpecs.orValue([]))].exists(o, type(n) != type(o) || (type(n) == map ? n.exists(k, n[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles''] != o[?k].?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) : type(n) == list && n.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']) != o.map(v, v.?template.?metadata.?annotations[?''das.openshift.io/mig-profiles'']))))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: sparkapplications.v1beta2.sparkoperator.k8s.io.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-sparkapplication
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - sparkoperator.k8s.io
    apiVersions:
    - v1beta2
    resources:
    - sparkapplications
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' && true || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?driver.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?executor.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue())))) : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?driver.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))) || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?executor.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && [''slicetoll.io/request'', ''das.openshift.io/mig-profiles''].exists(k0, v[?k0].hasValue())))))) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager'')) || object.?spec.?driver.?annotations[?''slicetoll.io/request''] != oldObject.?spec.?driver.?annotations[?''slicetoll.io/request''] || object.?spec.?driver.?annotations[?''das.openshift.io/mig-profiles''] != oldObject.?spec.?driver.?annotations[?''das.openshift.io/mig-profiles''] || object.?spec.?executor.?annotations[?''slicetoll.io/request''] != oldObject.?spec.?executor.?annotations[?''slicetoll.io/request''] || object.?spec.?executor.?annotations[?''das.openshift.io/mig-profiles''] != oldObject.?spec.?executor.?annotations[?''das.openshift.io/mig-profiles'']) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: appwrappers.v1beta2.workload.codeflare.dev.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-appwrapper
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Equivalent
  rules:
  - apiGroups:
    - workload.codeflare.dev
    apiVersions:
    - v1beta2
    resources:
    - appwrappers
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '(request.operation == ''CREATE'' ? (object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') : ((object.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''' || oldObject.?metadata.?labels[?''kueue.x-k8s.io/queue-name''].orValue('''') != '''') || object.?spec != oldObject.?spec)) && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!(request.userInfo.username.startsWith(''system:serviceaccount:kueue-system:'') && request.userInfo.username.endsWith(''controller-manager''))) && (object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations || object.?spec != oldObject.?spec || object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('''') == ''Apply'' && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers))'
- name: workloads.v1beta2.kueue.x-k8s.io.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-workload
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Exact
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta2
    resources:
    - workloads
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '((request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!oldObject.?status.?admission.hasValue() || object.?spec.?podSets != oldObject.?spec.?podSets && (!object.metadata.?ownerReferences.hasValue() || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) && [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k3, [dyn(v[?k3].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.startsWith(''nvidia.com/mig-'') || k == ''slicetoll.io/gpu-memory''))))))))))))) && (request.?options.?fieldManager.orValue('''') == ''slicetoll'' || object.?spec.?podSets != oldObject.?spec.?podSets || object.?spec.?queueName != oldObject.?spec.?queueName || object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations)) && (!object.?metadata.?labels[?''kueue.x-k8s.io/multikueue-origin''].hasValue() || request.operation == ''CREATE'' && [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-for-'')))))))))) && ([dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k4, [dyn(v[?k4].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k1, [dyn(v[?k1].orValue(0))].exists(v, type(v) == map && [''gpu.das.openshift.io/mem''].exists(k0, v[?k0].hasValue())))))))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?overhead.orValue(0))].exists(v, type(v) == map && [''gpu.das.openshift.io/mem'', ''slicetoll.io/fits-no-node'', ''slicetoll.io/awaits-queue''].exists(k0, v[?k0].hasValue()))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-''))))))))) || (!object.metadata.?ownerReferences.hasValue() || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) && [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k3, [dyn(v[?k3].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.startsWith(''nvidia.com/mig-'') || k == ''slicetoll.io/gpu-memory''))))))))))))) || object.?metadata.?labels[?''kueue.x-k8s.io/multikueue-origin''].hasValue() && object.?metadata.?annotations[?''kueue.x-k8s.io/elastic-job''].orValue('''') == ''true'' && !object.?metadata.?annotations[?''kueue.x-k8s.io/workload-slice-replacement-for''].hasValue() && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && object.?spec.?podSets != oldObject.?spec.?podSets))'
- name: workloads.v1beta1.kueue.x-k8s.io.slicetoll.io
  admissionReviewVersions:
  - v1
  clientConfig:
    service:
      name: slicetoll
      namespace: kueue-system
      path: /mutate-workload
      port: 443
  failurePolicy: Fail
  reinvocationPolicy: IfNeeded
  sideEffects: None
  timeoutSeconds: 10
  matchPolicy: Exact
  rules:
  - apiGroups:
    - kueue.x-k8s.io
    apiVersions:
    - v1beta1
    resources:
    - workloads
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  namespaceSelector:
    matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values:
      - kube-system
      - kueue-system
  matchConditions:
  - name: needs-a-review
    expression: '((request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && (!oldObject.?status.?admission.hasValue() || object.?spec.?podSets != oldObject.?spec.?podSets && (!object.metadata.?ownerReferences.hasValue() || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) && [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k3, [dyn(v[?k3].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.startsWith(''nvidia.com/mig-'') || k == ''slicetoll.io/gpu-memory''))))))))))))) && (request.?options.?fieldManager.orValue('''') == ''slicetoll'' || object.?spec.?podSets != oldObject.?spec.?podSets || object.?spec.?queueName != oldObject.?spec.?queueName || object.?metadata.?labels != oldObject.?metadata.?labels || object.?metadata.?annotations != oldObject.?metadata.?annotations)) && (!object.?metadata.?labels[?''kueue.x-k8s.io/multikueue-origin''].hasValue() || request.operation == ''CREATE'' && [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-for-'')))))))))) && ([dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k4, [dyn(v[?k4].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k1, [dyn(v[?k1].orValue(0))].exists(v, type(v) == map && [''gpu.das.openshift.io/mem''].exists(k0, v[?k0].hasValue())))))))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?overhead.orValue(0))].exists(v, type(v) == map && [''gpu.das.openshift.io/mem'', ''slicetoll.io/fits-no-node'', ''slicetoll.io/awaits-queue''].exists(k0, v[?k0].hasValue()))))))) || [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?resourceClaims.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resourceClaimTemplateName.orValue(0))].exists(n, type(n) == string && n.startsWith(''slicetoll-''))))))))) || (!object.metadata.?ownerReferences.hasValue() || [dyn(oldObject.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?metadata.orValue(0))].exists(v, type(v) == map && [dyn(v.?annotations.orValue(0))].exists(v, type(v) == map && v[?''slicetoll.io/request''].hasValue()))))))) && [dyn(object.?spec.orValue(0))].exists(v, type(v) == map && [dyn(v.?podSets.orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?template.orValue(0))].exists(v, type(v) == map && [dyn(v.?spec.orValue(0))].exists(v, type(v) == map && [''containers'', ''initContainers''].exists(k3, [dyn(v[?k3].orValue(0))].exists(v, (type(v) == map ? v.map(k, v[k]) : type(v) == list ? v : []).exists(v, type(v) == map && [dyn(v.?resources.orValue(0))].exists(v, type(v) == map && [''limits'', ''requests''].exists(k0, [v[?k0].orValue({})].exists(r, type(r) == map && r.exists(k, k.startsWith(''nvidia.com/mig-'') || k == ''slicetoll.io/gpu-memory''))))))))))))) || object.?metadata.?labels[?''kueue.x-k8s.io/multikueue-origin''].hasValue() && object.?metadata.?annotations[?''kueue.x-k8s.io/elastic-job''].orValue('''') == ''true'' && !object.?metadata.?annotations[?''kueue.x-k8s.io/workload-slice-replacement-for''].hasValue() && (request.operation == ''CREATE'' || !oldObject.?metadata.?deletionTimestamp.hasValue() && object.?spec.?podSets != oldObject.?spec.?podSets))'
