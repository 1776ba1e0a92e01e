apiVersion: apps/v1
kind: Deployment
metadata:
  name: slicetoll-controller
  namespace: kueue-system
spec:
  replicas: 1
  strategy: {type: Recreate}  # the old one has nothing to do once the webhook has other settings
  selector:
    matchLabels: {app.kubernetes.io/name: slicetoll-controller}
  template:
    metadata:
      labels: {app.kubernetes.io/name: slicetoll-controller}
    spec:
      serviceAccountName: slicetoll-controller
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: controller
        image: slicetoll:dev
        args:
        - controller
        - --config=/etc/slicetoll/settings.yaml
        - --server=kueue-controller-manager
        - --probe-port=8080
        env:
        - {name: SLICETOLL_REVISION, value: unversioned}
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 2
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          periodSeconds: 20
          timeoutSeconds: 10
          failureThreshold: 6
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
