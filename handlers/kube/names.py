"""The labels, annotations and resource names that slicetoll shares with Kueue, DAS and its users."""

KUEUE = "kueue.x-k8s.io/"
QUEUE = KUEUE + "queue-name"
POD_SET = KUEUE + "podset"
POD_GROUP = KUEUE + "pod-group-name"
ROLE_HASH = KUEUE + "role-hash"
PREBUILT_WORKLOAD = KUEUE + "prebuilt-workload-name"
MULTIKUEUE = KUEUE + "multikueue"
MULTIKUEUE_ORIGIN = KUEUE + "multikueue-origin"
ELASTIC = KUEUE + "elastic-job"

NVIDIA_SLICE = "nvidia.com/mig-"
DAS_SLICE = "mig.das.com/"
DAS_PROFILES = "das.openshift.io/mig-profiles"

RECORD = "slicetoll.io/request"
RECORD_ENV = "SLICETOLL_REQUEST"
FALLBACK = "slicetoll.io/fallback"
CONTAINER_FALLBACK = "fallback.slicetoll.io/"

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"

SCHEDULER = "schedulerName"
RUNTIME_CLASS = "runtimeClassName"
