"""Kueue's queue objects, for every way that a queue can lead to MultiKueue or fail to."""

from tests.support.workloads import MULTIKUEUE


def kueue(kind, name, version="v1beta2", **spec):
    return {"apiVersion": f"kueue.x-k8s.io/{version}", "kind": kind, "metadata": {"name": name}, "spec": spec}


def strategy(*names):
    return {"admissionChecksStrategy": {"admissionChecks": [{"name": n, "onFlavors": ["a"]} for n in names]}}


CLUSTER = [
    kueue("AdmissionCheck", "dispatch", controllerName=MULTIKUEUE),
    kueue("AdmissionCheck", "provision", controllerName="kueue.x-k8s.io/provisioning-request"),
    kueue("ClusterQueue", "remote", **strategy("gone", "provision", "dispatch")),
    kueue("ClusterQueue", "old", "v1beta1", admissionChecks=["dispatch"]),
    kueue("ClusterQueue", "local", **strategy("provision")),
    kueue("ClusterQueue", "unchecked", **strategy("gone")),
    *(kueue("LocalQueue", name, clusterQueue=name) for name in ("remote", "old", "local", "unchecked", "orphan")),
    kueue("LocalQueue", "held", clusterQueue="remote", stopPolicy="Hold"),
]


# Where each kind keeps managedBy, and the value that names its own controller.
SPEC, POLICY = ("spec",), ("spec", "runPolicy")
TRAINING = POLICY, "kubeflow.org/training-operator"
RAY = SPEC, "ray.io/kuberay-operator"
FIELDS = {
    "Job": (SPEC, "kubernetes.io/job-controller"),
    "JobSet": (SPEC, "jobset.sigs.k8s.io/jobset-controller"),
    "MPIJob": (POLICY, "kubeflow.org/mpi-operator"),
    **dict.fromkeys(["PyTorchJob", "TFJob", "XGBoostJob", "PaddleJob", "JAXJob"], TRAINING),
    "TrainJob": (SPEC, "trainer.kubeflow.org/trainjob-controller"),
    **dict.fromkeys(["RayJob", "RayCluster", "RayService"], RAY),
    "AppWrapper": (SPEC, "workload.codeflare.dev/appwrapper-controller"),
}


def holder(obj, path):
    for key in path:
        obj = obj.setdefault(key, {})
    return obj


def covering(name, *resources, flavors=("any",)):
    """A LocalQueue, and a ClusterQueue that has quota for these resources."""
    group = {"coveredResources": ["cpu", *resources], "flavors": [{"name": flavor} for flavor in flavors]}
    return [kueue("LocalQueue", name, clusterQueue=name), kueue("ClusterQueue", name, resourceGroups=[group])]
