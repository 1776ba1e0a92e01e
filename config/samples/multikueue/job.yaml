apiVersion: batch/v1
kind: Job
metadata:
  name: evaluate
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: fleet}
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: evaluate
        image: nvidia/cuda:12.8.0-base-ubuntu24.04
        command: [sh, -c, nvidia-smi -L && sleep 60]
        resources:
          limits: {nvidia.com/mig-3g.40gb: 1}
