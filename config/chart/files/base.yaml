# Written by make generate. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll
rules:
- apiGroups: [kueue.x-k8s.io]
  resources: [localqueues, clusterqueues, admissionchecks, resourceflavors]
  verbs: [get, list, watch]
- {apiGroups: [""], resources: [configmaps], resourceNames: [slicetoll-found], verbs: [get, list, watch, patch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
- {apiGroups: [kueue.x-k8s.io], resources: [cohorts, workloads], verbs: [list, watch]}
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
- {apiGroups: [""], resources: [limitranges], verbs: [list]}
- {apiGroups: [kueue.x-k8s.io], resources: [workloads], verbs: [get]}
- {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get]}
- {apiGroups: [apps], resources: [deployments, replicasets, statefulsets, daemonsets], verbs: [get]}
- {apiGroups: [jobset.x-k8s.io], resources: [jobsets], verbs: [get]}
- {apiGroups: [leaderworkerset.x-k8s.io], resources: [leaderworkersets], verbs: [get]}
- {apiGroups: [kubeflow.org], resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mpijobs], verbs: [get]}
- {apiGroups: [trainer.kubeflow.org], resources: [trainjobs, trainingruntimes, clustertrainingruntimes], verbs: [get]}
- {apiGroups: [ray.io], resources: [rayclusters, rayjobs, rayservices], verbs: [get]}
- {apiGroups: [sparkoperator.k8s.io], resources: [sparkapplications], verbs: [get]}
- {apiGroups: [workload.codeflare.dev], resources: [appwrappers], verbs: [get]}
- {apiGroups: [""], resources: [pods], verbs: [get, list]}
- {apiGroups: [nvidia.com], resources: [clusterpolicies], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: slicetoll
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: slicetoll}
subjects:
- {kind: ServiceAccount, name: kueue-controller-manager, namespace: kueue-system}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: slicetoll-selfsigned
  namespace: kueue-system
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: slicetoll-ca
  namespace: kueue-system
spec:
  isCA: true
  commonName: slicetoll-ca
  duration: 87600h
  secretName: slicetoll-ca
  privateKey: {algorithm: ECDSA, rotationPolicy: Never}
  issuerRef: {name: slicetoll-selfsigned}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: slicetoll-ca
  namespace: kueue-system
spec:
  ca: {secretName: slicetoll-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: slicetoll
  namespace: kueue-system
spec:
  dnsNames: [slicetoll.kueue-system.svc]
  usages: [digital signature, server auth]
  secretName: slicetoll-tls
  privateKey: {algorithm: ECDSA, rotationPolicy: Always}
  issuerRef: {name: slicetoll-ca}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: slicetoll-found
  namespace: kueue-system
