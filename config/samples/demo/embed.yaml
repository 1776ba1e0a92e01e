# A request by memory runs on either model: as 2g.20gb on an H100, or as 3g.20gb on an A100.
apiVersion: batch/v1
kind: Job
metadata:
  name: embed
  labels:
    kueue.x-k8s.io/queue-name: gpu
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: main
        image: example.com/embed:1.0
        resources:
          limits:
            slicetoll.io/gpu-memory: 18Gi
