# Only an H100 has this profile, so Kueue is kept from admitting the Job to the A100s.
#   slicetoll preview --config config/samples/settings/demo.yaml -f config/samples/demo
apiVersion: batch/v1
kind: Job
metadata:
  name: train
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
        image: example.com/train:1.0
        resources:
          limits:
            nvidia.com/mig-3g.40gb: 1
