"""What the tests of the DRA back end on a kubelet share, whichever plugin they run."""

from contextlib import contextmanager

from e2e.harness import eventually
from e2e.harness.gpus import A100, DEVICE_CLASS, PRODUCT, flavor
from e2e.node.das import CARDS
from e2e.node.suite import make


@contextmanager
def installed_for_dra(cluster, driver):
    """Gives what the context manager `driver` does, which is to publish the Node's A100s.

    The Node is as NVIDIA's operator leaves it: ResourceSlices tell of its cards, and no label does.
    """
    (node,) = cluster.list("Node")
    cluster.patch(node, {"metadata": {"labels": dict.fromkeys(CARDS)}})
    try:
        with driver as running, cluster.temporary(DEVICE_CLASS, flavor(A100)):
            assert make(cluster, "install", "CONFIG=config/samples/settings/demo.yaml") == 0
            eventually(lambda: cluster.get(node)["metadata"]["labels"].get(PRODUCT) == A100.product, timeout=180)
            yield running
    finally:
        cluster.patch(node, {"metadata": {"labels": CARDS}})
    assert make(cluster, "install", "CONFIG=config/default/settings.yaml") == 0


def free_the_cards(cluster, namespace):
    for obj in (obj for kind in ("Job", "Deployment", "Pod") for obj in cluster.list(kind, namespace)):
        cluster.delete(obj)
    eventually(lambda: not cluster.list("ResourceClaim", namespace), timeout=120)
