{{- if eq .Release.Namespace "default" }}
{{- fail "the release's namespace is never reviewed, so give slicetoll its own: --namespace slicetoll-system --create-namespace" }}
{{- end }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: slicetoll
  namespace: {{ quote .Release.Namespace }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: slicetoll-settings
  namespace: {{ quote .Release.Namespace }}
data:
  settings.yaml: {{ include "slicetoll.given" . | fromJson | toYaml | quote }}
---
apiVersion: v1
kind: Service
metadata:
  name: slicetoll
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: slicetoll}
spec:
  selector: {app.kubernetes.io/name: slicetoll}
  ports:
  - {name: https, port: 443, targetPort: https}
  - {name: metrics, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: slicetoll
  namespace: {{ quote .Release.Namespace }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: slicetoll}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: slicetoll
  namespace: {{ quote .Release.Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: slicetoll}
  template:
    metadata:
      labels: {app.kubernetes.io/name: slicetoll}
    spec:
      serviceAccountName: slicetoll
      {{- range $key, $value := pick .Values "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: slicetoll}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: slicetoll
        image: {{ required "image is required, such as --set image=registry.example/slicetoll:TAG" .Values.image | quote }}
        # No --keep-running, and no optional volume: here a pod that cannot work should stop the rollout.
        args:
        - serve
        - --config=/etc/slicetoll/settings.yaml
        - --tlscert=/etc/slicetoll/tls.crt
        - --tlskey=/etc/slicetoll/tls.key
        - --probe-port=8080
        env:
        - {name: SLICETOLL_REVISION, value: {{ include "slicetoll.revision" . | quote }}}
        ports:
        - {name: https, containerPort: 8443}
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 5
          timeoutSeconds: 5
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 10
          failureThreshold: 6
        resources: {{ toJson .Values.resources }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        volumeMounts:
        - {name: slicetoll, mountPath: /etc/slicetoll, readOnly: true}
      volumes:
      - name: slicetoll
        projected:
          sources:
          - configMap: {name: slicetoll-settings}
          - secret: {name: slicetoll-tls}
