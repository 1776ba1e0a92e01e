"""The reviews to send: recorded ones, or ones made here as the API server would after `kubectl apply`."""

from dataclasses import dataclass
from functools import cached_property

import jsonpatch
import orjson

from handlers import Context, decide
from handlers.kube.names import POD_SET

QUEUE_LABEL = "kueue.x-k8s.io/queue-name"
JOB_CONTROLLER = "system:serviceaccount:kube-system:job-controller"


@dataclass(frozen=True, eq=False)
class Body:
    review: dict
    suffix: str = ""

    @property
    def request(self):
        return self.review["request"]

    @property
    def kind(self):
        return self.request["kind"]["kind"]

    @cached_property
    def data(self):
        return orjson.dumps(self.review)

    def __str__(self):
        return f"{self.request['operation']} {self.kind}{self.suffix}, {len(self.data) / 1000:.0f} kB"

    def update(self):
        """The same manifest sent again over the stored object: both are read, and a patch is needed."""
        new = orjson.loads(self.data)["request"]["object"]  # with no map shared between templates
        old = jsonpatch.apply_patch(new, decide(new).patch)
        return Body({**self.review, "request": {**self.request, "operation": "UPDATE", "oldObject": old}})


def recorded(folder):
    bodies = [Body(orjson.loads(file.read_bytes())) for file in folder.glob("*.json")]
    return sorted(bodies, key=lambda body: len(body.data))


def generated():
    replicas = {
        role: {"replicas": count, "template": pod_template("pytorch", "3g.40gb", 20)}
        for role, count in (("Master", 1), ("Worker", 3))
    }
    return [
        _applied("batch/v1", "Job", {"parallelism": 1, "template": pod_template("main", "1g.10gb", 9)}),
        _applied("kubeflow.org/v1", "PyTorchJob", {"pytorchReplicaSpecs": replicas}),
        _jobset(8),
    ]


def children(job):
    """What a cluster makes from a charged Job. Pods and Workloads are most of its reviews."""
    stored = job.update().request["oldObject"]
    template, namespace = stored["spec"]["template"], job.request["namespace"]
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "bench", "uid": job.request["uid"], "controller": True}
    metadata = {"name": "bench", "namespace": namespace, "ownerReferences": [owner]}
    pod_metadata = template["metadata"] | metadata
    pod_metadata["labels"] = pod_metadata.get("labels", {}) | {POD_SET: "main"}
    queue = stored["metadata"].get("labels", {}).get(QUEUE_LABEL, "")
    workload = {"queueName": queue, "podSets": [{"name": "main", "count": 1, "template": template}]}
    return [
        _created("v1", "Pod", pod_metadata, template["spec"], "kube-controller-manager", JOB_CONTROLLER),
        _created("kueue.x-k8s.io/v1beta2", "Workload", metadata, workload, "kueue"),
    ]


def tenfold():
    return Body(_jobset(80).review, " x 10")


def _jobset(groups):
    job = {"spec": {"template": pod_template("main", "2g.20gb", 50)}}
    jobs = [{"name": f"g{i}", "replicas": 1, "template": job} for i in range(groups)]
    return _applied("jobset.x-k8s.io/v1alpha2", "JobSet", {"replicatedJobs": jobs})


def pod_template(name, profile, variables):
    container = {
        "name": name,
        "image": "registry.example.com/trainer:2.1",
        "command": ["python", "-m", "trainer", "--resume"],
        "env": [{"name": f"OPTION_{i}", "value": f"choice-{i}"} for i in range(variables)],
        "resources": {
            "limits": {"cpu": "4", "memory": "8Gi"} | ({f"nvidia.com/mig-{profile}": "1"} if profile else {}),
            "requests": {"cpu": "2", "memory": "4Gi"},
        },
        "volumeMounts": [{"name": "work", "mountPath": "/work"}],
    }
    spec = {
        "containers": [container],
        "restartPolicy": "Never",
        "volumes": [{"name": "work", "emptyDir": {}}],
    }
    return {"metadata": {"labels": {"app": "bench"}}, "spec": spec}


def _applied(api_version, kind, spec):
    metadata = {"name": "bench", "namespace": "default", "labels": {QUEUE_LABEL: "bench"}}
    obj = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}
    metadata["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": orjson.dumps(obj).decode()}
    return _created(api_version, kind, metadata, spec, "kubectl-client-side-apply")


def _created(api_version, kind, metadata, spec, manager, user="bench"):
    obj = {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}
    owner = {"manager": manager, "operation": "Update", "apiVersion": api_version, "fieldsType": "FieldsV1"}
    metadata["managedFields"] = [{**owner, "fieldsV1": _fields({"metadata": metadata, "spec": spec})}]

    found = Context().kinds.find(api_version, kind)
    where = {"group": found.group, "version": found.version}
    request = {
        "uid": "00000000-0000-4000-8000-000000000000",
        **dict.fromkeys(("kind", "requestKind"), where | {"kind": kind}),
        **dict.fromkeys(("resource", "requestResource"), where | {"resource": found.plural}),
        "name": "bench",
        "namespace": metadata["namespace"],
        "operation": "CREATE",
        "userInfo": {"username": user, "groups": ["system:authenticated"]},
        "object": obj,
        "oldObject": None,
        "dryRun": False,
        "options": {"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions", "fieldManager": manager},
    }
    return Body({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})


def _fields(value):
    """A value's entry in managedFields."""
    if isinstance(value, dict):
        return {".": {}} | {f"f:{key}": _fields(child) for key, child in value.items()}
    if isinstance(value, list) and value and isinstance(value[0], dict) and "name" in value[0]:
        return {".": {}} | {f'k:{{"name":"{item["name"]}"}}': _fields(item) for item in value}
    return {}
