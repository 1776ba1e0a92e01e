# Written by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll-controller
rules:
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
- {apiGroups: [resource.k8s.io], resources: [resourceslices, devicetaintrules], verbs: [list, watch]}
- {apiGroups: [scheduling.volcano.sh], resources: [queues], verbs: [list, watch]}  # Volcano needs those resources
- {apiGroups: [kueue.x-k8s.io], resources: [localqueues, clusterqueues], verbs: [list, watch]}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads, resourceflavors], verbs: [list, watch, patch]}
- {apiGroups: [""], resources: [limitranges], verbs: [list, watch]}
- {apiGroups: [kueue.x-k8s.io], resources: [clusterqueues], verbs: [get, patch]}
- {apiGroups: [kueue.x-k8s.io], resources: [resourceflavors], verbs: [create]}
- {apiGroups: [kueue.x-k8s.io], resources: [cohorts], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [deviceclasses], verbs: [list, watch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [list, watch]}
- {apiGroups: [kueue.x-k8s.io], resources: [admissionchecks], verbs: [list, watch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list, watch, create]}
- {apiGroups: [slicetoll.io], resources: [reservednames], verbs: [use]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list, watch]}  # also the webhook's own
- {apiGroups: [jobset.x-k8s.io, leaderworkerset.x-k8s.io], resources: [jobsets, leaderworkersets], verbs: [list, watch]}
- apiGroups: [kubeflow.org, trainer.kubeflow.org]
  resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs, trainjobs]
  verbs: [list, watch]
- {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [list, watch]}
- {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [list, watch]}
- {apiGroups: [workload.codeflare.dev], resources: [appwrappers], verbs: [list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [list, watch]}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [get]}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads/status], verbs: [patch]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims, deviceclasses], verbs: [get]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaims/status, resourceclaims/binding], verbs: [patch]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [slicetoll-found], verbs: [get, list, watch, patch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
- {apiGroups: [""], resources: [services], verbs: [get]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [kueue-manager-config], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: slicetoll-holds
  namespace: kueue-system
rules:
- {apiGroups: [resource.k8s.io], resources: [resourceclaims], verbs: [create, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: slicetoll-holds
  namespace: kueue-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: slicetoll-holds}
subjects:
- {kind: ServiceAccount, name: slicetoll-controller, namespace: kueue-system}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: slicetoll-controller
  namespace: kueue-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicetoll-controller
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slicetoll-controller}
subjects:
- {kind: ServiceAccount, name: slicetoll-controller, namespace: kueue-system}
---
apiVersion: v1
kind: Service
metadata:
  name: slicetoll-controller
  namespace: kueue-system
  labels:
    app.kubernetes.io/name: slicetoll
spec:
  selector: {app.kubernetes.io/name: slicetoll-controller}
  ports:
  - {name: metrics, port: 8080, targetPort: http}
---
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
