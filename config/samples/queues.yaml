# One quota for every slice size. These are two 80 GB cards: each holds 80 GB, and 7, 3 and 1 of the compute resources,
# which keep out what would fit by memory alone. `slicetoll queues` prints queues for the cards that a cluster has.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: mig
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: gpu-pool
spec:
  namespaceSelector: {}
  resourceGroups:
  - coveredResources:
    - cpu
    - memory
    - gpu.das.openshift.io/mem
    - slicetoll.io/compute
    - slicetoll.io/compute-pairs
    - slicetoll.io/compute-quads
    flavors:
    - name: mig
      resources:
      - {name: cpu, nominalQuota: 32}
      - {name: memory, nominalQuota: 128Gi}
      - {name: gpu.das.openshift.io/mem, nominalQuota: 160}
      - {name: slicetoll.io/compute, nominalQuota: 14}
      - {name: slicetoll.io/compute-pairs, nominalQuota: 6}
      - {name: slicetoll.io/compute-quads, nominalQuota: 2}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: gpu
spec:
  clusterQueue: gpu-pool
