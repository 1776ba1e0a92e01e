"""Workloads as Kueue would send them, and what the reservation leaves in them."""

from tests.support.admit import admit, clone, judge
from tests.support.queues import covering, kueue
from tests.support.workloads import MEM, make, pods_of

PRODUCT, WHOLE = "nvidia.com/gpu.product", "nvidia.com/gpu"
COMPUTE, PAIRS, QUADS = THREE = [f"slicetoll.io/compute{suffix}" for suffix in ("", "-pairs", "-quads")]
CAP = "nvidia.com/mig-4g.40gb"
GPUS = {"models": {"A100": "a100-40gb", "H100": "h100-80gb"}}
BUDGET = GPUS | {"chargeWhole": True}
CLUSTER = [
    *covering("plain", MEM),
    *covering("full", MEM, *THREE, CAP),
    *covering("whole", MEM, *THREE, WHOLE, flavors=["a100", "h100"]),
    *covering("small", MEM, COMPUTE, WHOLE, flavors=["a100"]),
    *covering("unlabelled", MEM, WHOLE, flavors=["a100", "any"]),
    *covering("no-slices", WHOLE, flavors=["h100"]),
    kueue("ResourceFlavor", "a100", nodeLabels={PRODUCT: "A100"}),
    kueue("ResourceFlavor", "h100", nodeLabels={PRODUCT: "H100"}),
    kueue("ResourceFlavor", "any"),
    {
        "apiVersion": "node.k8s.io/v1",
        "kind": "RuntimeClass",
        "metadata": {"name": "kata"},
        "overhead": {"podFixed": {"cpu": "250m"}},
    },
]


def workload_for(pod_sets, queue, *owners):
    made = kueue("Workload", "w", queueName=queue, podSets=[{"name": n, "template": t} for n, t in pod_sets.items()])
    made["metadata"]["ownerReferences"] = [
        {"apiVersion": o["apiVersion"], "kind": o["kind"], "name": o["metadata"]["name"], "uid": o["metadata"]["uid"]}
        for o in owners
    ]
    return clone(made)


def stored(manifest, **settings):
    obj = admit(manifest, **settings)
    obj["metadata"]["uid"] = f"uid-{obj['metadata']['name']}"
    return obj


class Queued:
    """A job as it is stored, and the Workload that Kueue would send for it."""

    def __init__(self, pod, queue="full", kind="Job", **settings):
        self.owner = stored(make(kind, pod), **{"pack": False} | settings)  # so that any affinity is the models'
        pod = pods_of(self.owner)[0]
        self.sent = workload_for({"main": pod if kind == "Job" else {"spec": pod["spec"]}}, queue, self.owner)
        # No other kind's owner may be needed.
        owners = [self.owner] if kind == "StatefulSet" else []
        self.how = settings | {"facts": [*CLUSTER, *owners, *self.owner.decision.prerequisites]}

    def reserve(self, **changes):
        return reserve(self.sent, **self.how | changes)

    def move(self, workload, queue):
        return reserve(clone(workload | {"spec": workload["spec"] | {"queueName": queue}}), workload, **self.how)


def reserve(sent, old=None, **how):
    """Also checks that Kueue would still take it for its job's, and that a second pass changes nothing."""
    workload = admit(sent, old, **how)
    expected = clone(sent["spec"]["podSets"])
    if "StatefulSet" in str(sent["metadata"]):  # Kueue does not compare these containers
        for resources in (each["resources"] for each in expected[0]["template"]["spec"]["containers"]):
            resources["requests"] = {MEM: resources["limits"][MEM]}
    for before, after in zip(expected, workload["spec"]["podSets"], strict=True):
        assert after["template"].get("metadata") == before["template"].get("metadata")
        for key in ("containers", "initContainers", "tolerations", "nodeSelector", "resourceClaims"):
            assert after["template"]["spec"].get(key) == before["template"]["spec"].get(key)
    assert not judge(workload, old, **how).patch
    assert not judge(workload, workload, **how).patch
    return workload


def spec_of(workload, index=0):
    return workload["spec"]["podSets"][index]["template"]["spec"]


def counted(workload, index=0):
    """The GB in its containers and all of its overhead."""
    spec = spec_of(workload, index)
    amounts = {name: int(amount) for name, amount in spec.get("overhead", {}).items()}
    amounts[MEM] = amounts.get(MEM, 0) + sum(
        int(c["resources"].get("limits", {}).get(MEM, 0)) for c in spec["containers"]
    )
    return {name: amount for name, amount in amounts.items() if amount}


def product(operator, *values):
    return {"key": PRODUCT, "operator": operator, "values": list(values)}


def ours(operator, *values):
    return product(operator, *values, "set-by-slicetoll")


def requiring(*terms):
    listed = [{"matchExpressions": term} if isinstance(term, list) else term for term in terms]
    return {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": listed}}}
