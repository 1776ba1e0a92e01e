"""A valid manifest of every kind, and the Pods that its operator would make. Shares no code with the handlers."""

import copy
import json
from collections.abc import Callable
from dataclasses import dataclass

QUEUE = "kueue.x-k8s.io/queue-name"
MEM = "gpu.das.openshift.io/mem"
PROFILES = "das.openshift.io/mig-profiles"
RECORD = "slicetoll.io/request"
FALLBACK = "slicetoll.io/fallback"
MULTIKUEUE = "kueue.x-k8s.io/multikueue"
ELASTIC = "kueue.x-k8s.io/elastic-job"


def container(slices=None, name="main", **fields):
    """`slices` is a profile, or {profile or resource name: count}."""
    slices = {slices: 1} if isinstance(slices, str) else slices or {}
    limits = {key if "/" in key else f"nvidia.com/mig-{key}": str(count) for key, count in slices.items()}
    return {"name": name, "image": "example.com/app:1", "resources": {"limits": {"cpu": "1"} | limits}} | fields


def template(*containers, annotations=None, **spec):
    containers = [c if isinstance(c, dict) and "image" in c else container(c) for c in containers or ["1g.5gb"]]
    metadata = {"labels": {"app": "test"}} | ({"annotations": annotations} if annotations else {})
    return {"metadata": metadata, "spec": {"containers": containers} | spec}


def _once(pod):
    return pod | {"spec": {"restartPolicy": "Never"} | pod["spec"]}


def _serving(pod):
    return {"replicas": 2, "selector": {"matchLabels": {"app": "test"}}, "template": pod}


def _roles(key, *roles):
    def build(pod):
        return {key: {role: {"replicas": 2 if role == "Worker" else 1, "template": _once(pod)} for role in roles}}

    return build, lambda obj: [role["template"] for role in obj["spec"][key].values()]


def _ray(pod):
    group = {"groupName": "gpu", "replicas": 2, "minReplicas": 0, "maxReplicas": 9, "rayStartParams": {}}
    group["scaleStrategy"] = {}  # Kueue's webhook would add it, and a second apply would take it away
    return {"headGroupSpec": {"rayStartParams": {}, "template": pod}, "workerGroupSpecs": [group | {"template": pod}]}


def _ray_pods(cluster):
    return [group["template"] for group in [cluster["headGroupSpec"], *cluster["workerGroupSpecs"]]]


def _train_job(pod):
    trainer = {"numNodes": 2, "resourcesPerNode": pod["spec"]["containers"][0]["resources"]}
    return {"runtimeRef": {"name": "torch"}, "trainer": trainer}


def _train_pods(obj):
    trainer = obj["spec"]["trainer"]
    node = container(name="node", resources=trainer["resourcesPerNode"], env=trainer.get("env", []))
    return [template(node)]


def _spark(pod):
    first, *others = pod["spec"]["containers"]
    role = {"cores": 1, "memory": "512m"}
    for name, count in first["resources"]["limits"].items():
        if "/" in name:
            role["gpu"] = {"name": name, "quantity": int(count)}
    optional = {
        "sidecars": others,
        "initContainers": pod["spec"].get("initContainers"),
        "annotations": pod["metadata"].get("annotations"),
        "schedulerName": pod["spec"].get("schedulerName"),
    }
    role |= {key: value for key, value in optional.items() if value}
    app = {"type": "Python", "mode": "cluster", "sparkVersion": "4.0.0", "mainApplicationFile": "local:///a.py"}
    return app | {"driver": role, "executor": role | {"instances": 2}}


def _spark_pods(obj):
    def pod(name, role):
        gpu = role.get("gpu")
        first = container({gpu["name"]: gpu["quantity"]} if gpu else None, f"spark-kubernetes-{name}")
        spec = {key: role[key] for key in ("initContainers", "schedulerName") if key in role}
        made = template(first, *role.get("sidecars", []), annotations=role.get("annotations"), **spec)
        made["metadata"]["labels"]["spark-role"] = name
        return made

    return [pod(name, obj["spec"][name]) for name in ("driver", "executor")]


def _wrapped(pod):
    job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "inner"}, "spec": {"template": _once(pod)}}
    return {"components": [{"template": job}]}


@dataclass(frozen=True)
class Case:
    api_version: str
    kind: str
    spec: Callable
    pods: Callable
    """The pod templates of an object. They are its own maps, but for TrainJob and SparkApplication."""


def _at(*keys):
    def find(obj):
        for key in keys:
            obj = obj[key]
        return [obj]

    return find


_TEMPLATE = _at("spec", "template")
CASES = {
    "Pod": Case("v1", "Pod", lambda pod: pod["spec"], _at()),
    "Job": Case("batch/v1", "Job", lambda pod: {"parallelism": 2, "template": _once(pod)}, _TEMPLATE),
    "Deployment": Case("apps/v1", "Deployment", _serving, _TEMPLATE),
    "StatefulSet": Case("apps/v1", "StatefulSet", lambda pod: _serving(pod) | {"serviceName": "test"}, _TEMPLATE),
    "JobSet": Case(
        "jobset.x-k8s.io/v1alpha2",
        "JobSet",
        lambda pod: {
            "replicatedJobs": [
                {"name": name, "replicas": 2, "template": {"spec": {"template": _once(pod)}}} for name in "ab"
            ]
        },
        lambda obj: [job["template"]["spec"]["template"] for job in obj["spec"]["replicatedJobs"]],
    ),
    "LeaderWorkerSet": Case(
        "leaderworkerset.x-k8s.io/v1",
        "LeaderWorkerSet",
        lambda pod: {
            "replicas": 1,
            "rolloutStrategy": {"type": "RollingUpdate"},
            "leaderWorkerTemplate": {"size": 3, "leaderTemplate": pod, "workerTemplate": pod},
        },
        lambda obj: [obj["spec"]["leaderWorkerTemplate"][key] for key in ("leaderTemplate", "workerTemplate")],
    ),
    "PyTorchJob": Case("kubeflow.org/v1", "PyTorchJob", *_roles("pytorchReplicaSpecs", "Master", "Worker")),
    "TFJob": Case("kubeflow.org/v1", "TFJob", *_roles("tfReplicaSpecs", "Chief", "Worker")),
    "XGBoostJob": Case("kubeflow.org/v1", "XGBoostJob", *_roles("xgbReplicaSpecs", "Master", "Worker")),
    "PaddleJob": Case("kubeflow.org/v1", "PaddleJob", *_roles("paddleReplicaSpecs", "Master", "Worker")),
    "JAXJob": Case("kubeflow.org/v1", "JAXJob", *_roles("jaxReplicaSpecs", "Worker")),
    "MPIJob": Case("kubeflow.org/v2beta1", "MPIJob", *_roles("mpiReplicaSpecs", "Launcher", "Worker")),
    "MPIJob-v1": Case("kubeflow.org/v1", "MPIJob", *_roles("mpiReplicaSpecs", "Launcher", "Worker")),
    "TrainJob": Case("trainer.kubeflow.org/v1alpha1", "TrainJob", _train_job, _train_pods),
    "RayCluster": Case("ray.io/v1", "RayCluster", _ray, lambda obj: _ray_pods(obj["spec"])),
    "RayJob": Case(
        "ray.io/v1",
        "RayJob",
        lambda pod: {"shutdownAfterJobFinishes": True, "rayClusterSpec": _ray(pod), "submitterPodTemplate": _once(pod)},
        lambda obj: [*_ray_pods(obj["spec"]["rayClusterSpec"]), obj["spec"]["submitterPodTemplate"]],
    ),
    "RayService": Case(
        "ray.io/v1",
        "RayService",
        lambda pod: {"rayClusterConfig": _ray(pod)},
        lambda obj: _ray_pods(obj["spec"]["rayClusterConfig"]),
    ),
    "AppWrapper": Case(
        "workload.codeflare.dev/v1beta2",
        "AppWrapper",
        _wrapped,
        _at("spec", "components", 0, "template", "spec", "template"),
    ),
    "SparkApplication": Case("sparkoperator.k8s.io/v1beta2", "SparkApplication", _spark, _spark_pods),
}
WORKLOADS = [name for name in CASES if name != "Pod"]


def make(kind, pod=None, queue="queue", name="test", annotations=None, **spec):
    """An object of this kind whose every pod template is `pod`. `spec` is added to its spec."""
    case, pod = CASES[kind], pod or template()
    metadata = {"name": name, "labels": {QUEUE: queue} if queue else {}}
    if kind in ("Pod", "TrainJob"):
        annotations = pod["metadata"].get("annotations", {}) | (annotations or {})
    if annotations:
        metadata["annotations"] = annotations
    obj = {"apiVersion": case.api_version, "kind": case.kind, "metadata": metadata, "spec": case.spec(pod) | spec}
    return json.loads(json.dumps(obj))


def pods_of(obj):
    return next(c for c in CASES.values() if (c.api_version, c.kind) == (obj["apiVersion"], obj["kind"])).pods(obj)


def child_pod(pod, admitted=True):
    """The Pod that a controller makes from a template."""
    pod = copy.deepcopy(pod)
    metadata = pod.get("metadata", {}) | {"name": "child"}
    metadata["ownerReferences"] = [{"apiVersion": "batch/v1", "kind": "Job", "name": "x", "controller": True}]
    if admitted:
        metadata["labels"] = metadata.get("labels", {}) | {"kueue.x-k8s.io/podset": "main"}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod["spec"]}


def annotations_of(pod):
    return pod.get("metadata", {}).get("annotations") or {}


def gpu_limits(pod, index=0):
    """A container's limits, less CPU and memory."""
    limits = pod["spec"]["containers"][index].get("resources", {}).get("limits", {})
    return {name: str(amount) for name, amount in limits.items() if "/" in name}


def kueue_charge(pod):
    """GB that Kueue counts for a Pod."""

    def gb(one):
        resources = one.get("resources", {})
        return int((resources.get("limits", {}) | resources.get("requests", {})).get(MEM, 0))

    sidecars = highest = 0
    for one in pod["spec"].get("initContainers", []):
        highest = max(highest, sidecars + gb(one))
        sidecars += gb(one) if one.get("restartPolicy") == "Always" else 0
    return max(highest, sidecars + sum(map(gb, pod["spec"]["containers"])))


def summary(pod):
    """The charge, the profiles, the scheduler and the runtime class."""
    spec = pod["spec"]
    scheduler = spec.get("schedulerName", "default-scheduler")
    return kueue_charge(pod), annotations_of(pod).get(PROFILES), scheduler, spec.get("runtimeClassName")


def on_das(gb, profiles):
    return gb, profiles, "das-scheduler", "nvidia-legacy"


NO_GPU = (0, None, "default-scheduler", None)


def by_das(*charges, profiles, **spec):
    """A template as the DAS webhook leaves it."""
    containers = [container({MEM: gb}, f"c{i}") for i, gb in enumerate(charges)]
    fields = {"schedulerName": "das-scheduler", "runtimeClassName": "nvidia-legacy"}
    return template(*containers, annotations={PROFILES: profiles}, **fields, **spec)


def by_0_1_0():
    """A template with a 1g.5gb in an init container and in the main one, for which slicetoll 0.1.0 charged 5 GB."""
    pod = by_das(5, profiles="1g.5gb:1", initContainers=[container({MEM: 5}, "init")])
    pod["metadata"]["annotations"][RECORD] = '{"v":1,"containers":{"c0":{"1g.5gb":1},"init":{"1g.5gb":1}}}'
    return pod
