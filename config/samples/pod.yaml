# A plain Pod. Kueue gates it until there is quota.
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  labels:
    kueue.x-k8s.io/queue-name: gpu
spec:
  containers:
  - name: jupyter
    image: example.com/notebook:1.0
    resources:
      limits:
        nvidia.com/mig-1g.10gb: 1
