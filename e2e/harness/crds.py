"""The custom kinds that the tests create: upstream's definitions where given, else schemaless ones."""

from concurrent.futures import ThreadPoolExecutor

from e2e.harness.upstream import upstream
from tests.support.process import eventually

_KUEUE = "kueue.x-k8s.io", ("v1beta2", "v1beta1")
# Group, versions (the stored one first), scope, kinds.
KINDS = [
    ("jobset.x-k8s.io", ("v1alpha2",), "Namespaced", "JobSet"),
    ("leaderworkerset.x-k8s.io", ("v1",), "Namespaced", "LeaderWorkerSet"),
    ("kubeflow.org", ("v1",), "Namespaced", "PyTorchJob TFJob XGBoostJob PaddleJob JAXJob"),
    ("kubeflow.org", ("v2beta1", "v1"), "Namespaced", "MPIJob"),
    ("trainer.kubeflow.org", ("v1alpha1",), "Namespaced", "TrainJob TrainingRuntime"),
    ("trainer.kubeflow.org", ("v1alpha1",), "Cluster", "ClusterTrainingRuntime"),
    ("ray.io", ("v1",), "Namespaced", "RayCluster RayJob RayService"),
    ("workload.codeflare.dev", ("v1beta2",), "Namespaced", "AppWrapper"),
    ("sparkoperator.k8s.io", ("v1beta2",), "Namespaced", "SparkApplication"),
    (*_KUEUE, "Namespaced", "LocalQueue Workload"),
    (*_KUEUE, "Cluster", "ClusterQueue AdmissionCheck ResourceFlavor"),
    ("cert-manager.io", ("v1",), "Namespaced", "Issuer Certificate"),
]
# The defaults in upstream's schema that Kueue relies on: without these it knows no submitter and no runtime.
DEFAULTS = {
    "RayJob": {"spec": {"submissionMode": "K8sJobMode"}},
    "TrainJob": {"spec": {"runtimeRef": {"apiGroup": "trainer.kubeflow.org", "kind": "ClusterTrainingRuntime"}}},
}


def _schema(defaults):
    """Takes any field."""
    if isinstance(defaults, str):
        return {"type": "string", "default": defaults}
    properties = {name: _schema(value) for name, value in defaults.items()}
    return {"type": "object", "x-kubernetes-preserve-unknown-fields": True, "properties": properties}


def schemaless_crd(group, kind, versions=("v1",), scope="Namespaced", plural=None):
    plural = plural or f"{kind.lower()}s"
    schema = {"openAPIV3Schema": _schema(DEFAULTS.get(kind, {}))}
    version = {"served": True, "schema": schema, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        # Groups under k8s.io, such as Spark's, must have this annotation.
        "metadata": {"name": f"{plural}.{group}", "annotations": {"api-approved.kubernetes.io": "unapproved"}},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [version | {"name": name, "storage": name == versions[0]} for name in versions],
        },
    }


def standard_crds():
    """Every kind in KINDS, in every version, and whatever else SLICETOLL_E2E_CRDS holds."""
    crds = {}
    for group, versions, scope, kinds in KINDS:
        for kind in kinds.split():
            crd = schemaless_crd(group, kind, versions, scope)
            crds[crd["metadata"]["name"]] = crd
    for crd in upstream("CustomResourceDefinition"):
        crd["spec"].pop("conversion", None)  # it names a Service that is not here
        versions = crd["spec"]["versions"]
        if ours := crds.get(crd["metadata"]["name"]):  # MPIJob's two versions come from two projects
            known = {version["name"] for version in versions}
            versions += [v | {"storage": False} for v in ours["spec"]["versions"] if v["name"] not in known]
        crds[crd["metadata"]["name"]] = crd
    return list(crds.values())


def workload_crds():
    """Those that neither Kueue nor cert-manager brings."""
    return [crd for crd in standard_crds() if crd["spec"]["group"] not in (_KUEUE[0], "cert-manager.io")]


def install_crds(cluster, *crds):
    """Create those that the cluster lacks, and wait until it serves them all."""

    def install(crd):
        spec = crd["spec"]
        if not cluster.find(crd):
            cluster.create(crd)
        version = next(version["name"] for version in spec["versions"] if version["storage"])
        path = f"/apis/{spec['group']}/{version}/{spec['names']['plural']}"
        eventually(lambda: cluster.request("GET", path), timeout=300, interval=0.2)  # Ray's take long on a busy machine

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(install, crds))


def _training_runtime():
    """Kueue's webhook refuses a TrainJob whose runtime does not exist."""
    job = {
        "metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}},
        "spec": {"template": {"spec": {"containers": [{"name": "node", "image": "none"}]}}},
    }
    jobs = {"spec": {"replicatedJobs": [{"name": "node", "template": job}]}}
    return {
        "apiVersion": "trainer.kubeflow.org/v1alpha1",
        "kind": "ClusterTrainingRuntime",
        "metadata": {"name": "torch"},
        "spec": {"mlPolicy": {"numNodes": 1, "torch": {}}, "template": jobs},
    }


def prepare(cluster):
    """Add what every test takes for granted. What the cluster has already is left as it is."""
    install_crds(cluster, *standard_crds())
    runtime_class = {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia-legacy"}}
    for obj in (runtime_class | {"handler": "runc"}, _training_runtime()):
        if not cluster.find(obj):
            cluster.create(obj)
