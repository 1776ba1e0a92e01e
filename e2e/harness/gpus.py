"""Hand-made Nodes whose cards kube-scheduler can cut, and queues that hold those cards.

A card is published as NVIDIA's DRA driver does with DynamicMIG on Kubernetes 1.34: see `driver_card`.

DAS's scheduler does not run here. For the DAS back end a Node only offers plenty of each of its profiles as
`mig.das.com/` resources, so a Pod is bound to a Node that has its profile, and takes no place on a card.
"""

from contextlib import suppress
from typing import NamedTuple

from e2e.harness.cluster import ApiError
from e2e.harness.kueue import API, QUOTA, queue_with
from handlers.kube.unstructured import items
from tests.support.gpu_nodes import MIG_CLASS, driver_slices, gpu_labels, labelled_node
from tests.support.layouts import SEVEN_UNITS

PRODUCT = "nvidia.com/gpu.product"
WHOLE_GPU = "nvidia.com/gpu"
COMPUTE, PAIRS, QUADS = (f"slicetoll.io/compute{suffix}" for suffix in ("", "-pairs", "-quads"))


class Model(NamedTuple):
    flavor: str
    product: str
    card: str
    """Its name in the settings."""
    gb: int
    mib: int

    @property
    def profiles(self):
        return {f"{shape.compute}g.{self.gb * shape.width // 8}gb": shape for shape in SEVEN_UNITS}

    def quota(self, cards):
        """All four quotas of so many cards."""
        return {QUOTA: self.gb * cards, COMPUTE: 7 * cards, PAIRS: 3 * cards, QUADS: cards}


A100 = Model("a100", "NVIDIA-A100-SXM4-40GB", "a100-40gb", 40, 40960)
H100 = Model("h100", "NVIDIA-H100-80GB-HBM3", "h100-80gb", 80, 81559)
MODELS = {model.product: model.card for model in (A100, H100)}
"""For `gpus.models`."""

DEVICE_CLASS = MIG_CLASS


def gpu_node(name, model, cards):
    """The Node, and a ResourceSlice for each card."""
    room = {"cpu": "256", "memory": "1Ti", "pods": "250", QUOTA: str(model.gb * cards), WHOLE_GPU: str(cards)}
    room |= {f"mig.das.com/{profile}": str(7 * cards) for profile in model.profiles}
    labels = gpu_labels(str(cards), str(model.mib), product=model.product) | {"nvidia.com/mig.capable": "true"}
    node = {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels | {"kubernetes.io/hostname": name}},
        "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
    }
    return [node, *dra_node(name, model, cards)[1:]]


def dra_node(name, model, cards):
    """The same as NVIDIA's operator leaves it in DRA mode: no label or resource tells of the cards."""
    node = labelled_node(name, labels={"kubernetes.io/hostname": name})
    return [node, *driver_slices(name, cards, product=model.product.replace("-", " "), gb=model.gb, mib=model.mib)]


def flavor(model):
    spec = {"nodeLabels": {PRODUCT: model.product}}
    return {"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": model.flavor}, "spec": spec}


def gpu_nodes(cluster, models=(A100, H100), nodes=1, cards=2):
    """`with gpu_nodes(cluster):` the cluster has the Nodes `a100-0` and `h100-0`, their flavors and the DeviceClass."""
    made = [each for model in models for n in range(nodes) for each in gpu_node(f"{model.flavor}-{n}", model, cards)]
    _free_cards(cluster, {each["metadata"]["name"] for each in made if each["kind"] == "Node"})
    return cluster.temporary(DEVICE_CLASS, *made, *map(flavor, models))


def _free_cards(cluster, nodes):
    """No kubelet confirms that an earlier test's Pod has ended, so its claim would keep a card of the same name."""
    for claim in cluster.list("ResourceClaim"):
        if any(each["pool"] in nodes for each in items(claim, "status", "allocation", "devices", "results")):
            with suppress(ApiError):  # it went meanwhile
                cluster.patch(claim, {"metadata": {"finalizers": None}})
            cluster.delete(claim)


def resource_groups(quotas):
    """For a ClusterQueue, from `{model: {resource: amount}}`. CPU and memory are plentiful."""
    plenty = {"cpu": 1000, "memory": "10Ti"}
    flavors = [
        {"name": model.flavor, "resources": [{"name": k, "nominalQuota": v} for k, v in (plenty | quota).items()]}
        for model, quota in quotas.items()
    ]
    return [{"coveredResources": [each["name"] for each in flavors[0]["resources"]], "flavors": flavors}]


def gpu_queue(cluster, namespace, quotas, name="queue", **spec):
    """As `harness.kueue.queue`, with the models' flavors."""
    return queue_with(cluster, namespace, name, resourceGroups=resource_groups(quotas), **spec)


def devices_of(cluster, pod):
    """The names of the devices that a Pod's claims hold, such as `gpu-0-mig-3g40gb-9-4`."""
    names = [status["resourceClaimName"] for status in pod["status"].get("resourceClaimStatuses", [])]
    named = (*pod["spec"].get("resourceClaims", ()), pod["status"].get("extendedResourceClaimStatus", {}))
    names += [each["resourceClaimName"] for each in named if "resourceClaimName" in each]
    claims = [cluster.get("ResourceClaim", name, pod["metadata"]["namespace"]) for name in names]
    return [result["device"] for claim in claims for result in claim["status"]["allocation"]["devices"]["results"]]
