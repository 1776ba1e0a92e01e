# Our part of Kueue's Deployment, for `kubectl apply --server-side --field-manager=slicetoll`.
# Never list it in a kustomization or pass it to `kubectl delete`: that would delete Kueue.
# Having no selector, it cannot create a Deployment either.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kueue-controller-manager
  namespace: kueue-system
spec:
  template:
    spec:
      containers:
      - name: slicetoll
        image: slicetoll:dev
        args:
        - serve
        - --keep-running
        - --config=/etc/slicetoll/settings.yaml
        - --tlscert=/etc/slicetoll/tls.crt
        - --tlskey=/etc/slicetoll/tls.key
        - --port=9444
        - --probe-port=9445
        env:
        # The controller acts only while it has the same value. `make install` makes it a hash of image and settings.
        - {name: SLICETOLL_REVISION, value: unversioned}
        ports:
        - {name: slicetoll-https, containerPort: 9444}
        - {name: slicetoll-http, containerPort: 9445}
        # No readiness probe: a busy sidecar would take the pod out of Kueue's own Services.
        # The startup probe holds a rollout until we listen; the liveness probe ends only a long hang.
        startupProbe:
          httpGet: {path: /readyz, port: slicetoll-http}
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 60
        livenessProbe:
          httpGet: {path: /healthz, port: slicetoll-http}
          periodSeconds: 20
          timeoutSeconds: 10
          failureThreshold: 6
        resources:
          requests: {cpu: 100m, memory: 192Mi}
          # A review of 7 MiB takes many times its size once it is parsed.
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: slicetoll, mountPath: /etc/slicetoll, readOnly: true}
      volumes:
      - name: slicetoll
        projected:
          # Optional, or a missing one would keep Kueue's whole pod from starting.
          sources:
          - configMap: {name: slicetoll-settings, optional: true}
          - secret: {name: slicetoll-tls, optional: true}
