# All that the webhook reads. It writes only the note that a MultiKueue AdmissionCheck is expected.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: slicetoll
rules:
- apiGroups: [kueue.x-k8s.io]
  resources: [localqueues, clusterqueues, admissionchecks, resourceflavors]
  verbs: [get, list, watch]
# What the controller has found out, and until then the back end that the webhooks are for.
- {apiGroups: [""], resources: [configmaps], resourceNames: [slicetoll-found], verbs: [get, list, watch, patch]}
- {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [list]}
# The room in a cohort, and the Workloads that other replicas have just given some of it.
- {apiGroups: [kueue.x-k8s.io], resources: [cohorts, workloads], verbs: [list, watch]}
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
# Kueue counts a default request in place of a charge that is only a limit, as Spark's is.
- {apiGroups: [""], resources: [limitranges], verbs: [list]}
# Single objects: the owners of a Pod or a Workload, the Workload of a StatefulSet, and a TrainJob's runtime.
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
# Before a Pod without a queue is refused: the other Pods of its owner, and the GPU Operator's own namespace.
# Before a replica is packed: the others of its owner.
- {apiGroups: [""], resources: [pods], verbs: [get, list]}
- {apiGroups: [nvidia.com], resources: [clusterpolicies], verbs: [get]}
