apiVersion: v1
kind: Namespace
metadata: {name: vision}
---
# Only for DAS. Plain Pods name this class, and are stored on the manager before they are copied.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: nvidia-legacy}
handler: nvidia-legacy
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueCluster
metadata: {name: worker-1}
spec:
  clusterSource:
    kubeConfig: {locationType: Secret, location: worker-1}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: MultiKueueConfig
metadata: {name: workers}
spec:
  clusters: [worker-1]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: dispatch}
spec:
  controllerName: kueue.x-k8s.io/multikueue
  parameters: {apiGroup: kueue.x-k8s.io, kind: MultiKueueConfig, name: workers}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: any-worker}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: gpus}
spec:
  namespaceSelector: {}
  admissionChecksStrategy:
    admissionChecks: [{name: dispatch}]
  resourceGroups:
  - coveredResources: [cpu, memory, gpu.das.openshift.io/mem, slicetoll.io/compute]
    flavors:
    - name: any-worker
      resources:
      - {name: cpu, nominalQuota: 32}
      - {name: memory, nominalQuota: 256Gi}
      - {name: gpu.das.openshift.io/mem, nominalQuota: 160}
      - {name: slicetoll.io/compute, nominalQuota: 14}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: fleet, namespace: vision}
spec: {clusterQueue: gpus}
