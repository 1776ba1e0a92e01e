"""The kinds that the inventory is made of, each with its digest. A listing and a watch keep the same of them."""

from admission.inventory.devices import read_slice
from admission.inventory.flavors import read_flavor
from admission.inventory.holdings import read_claim
from admission.inventory.nodes import read_node
from admission.inventory.teams import read_queue
from handlers.core.facts import CLUSTER_QUEUE, COHORT_QUOTA, RESOURCE_FLAVOR, Source
from handlers.kube.names import WHOLE_GPU
from handlers.kube.unstructured import Json, text

_DRA = ("resource.k8s.io", ("v1",))


def _serves_whole_gpus(device_class: Json) -> bool:
    """An API server without DRAExtendedResource drops the field."""
    return text(device_class, "spec", "extendedResourceName") == WHOLE_GPU


NODES = Source("Node", "", ("v1",), "nodes", False, read_node)
RESOURCE_SLICES = Source("ResourceSlice", *_DRA, "resourceslices", False, read_slice)
DEVICE_CLASSES = Source("DeviceClass", *_DRA, "deviceclasses", False, _serves_whole_gpus)
RESOURCE_CLAIMS = Source("ResourceClaim", *_DRA, "resourceclaims", True, read_claim)
QUEUES = CLUSTER_QUEUE.keeping(read_queue)
COHORTS = COHORT_QUOTA.keeping(read_queue)
FLAVORS = RESOURCE_FLAVOR.keeping(read_flavor)
