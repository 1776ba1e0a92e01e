apiVersion: apps/v1
kind: Deployment
metadata:
  name: slicetoll-advertise
  namespace: kueue-system
spec:
  replicas: 1
  strategy: {type: Recreate}  # two with different settings would undo each other's work
  selector:
    matchLabels: {app.kubernetes.io/name: slicetoll-advertise}
  template:
    metadata:
      labels: {app.kubernetes.io/name: slicetoll-advertise}
    spec:
      serviceAccountName: slicetoll-advertise
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: advertise
        image: slicetoll:dev
        args: [advertise, --config=/etc/slicetoll/settings.yaml]
        resources:
          requests: {cpu: 10m, memory: 128Mi}
          limits: {memory: 320Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: settings, mountPath: /etc/slicetoll, readOnly: true}
      volumes:
      - name: settings
        configMap: {name: slicetoll-settings}
