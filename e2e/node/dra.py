"""What the tests of the DRA back end on a kubelet share, whichever plugin they run."""

from contextlib import contextmanager

from e2e.harness import eventually
from e2e.harness.gpus import A100, DEVICE_CLASS, PRODUCT, dra_node, flavor, gpu_queue
from e2e.node.das import CARDS
from e2e.node.pods import QUEUED, plugin, pod, running_pod
from e2e.node.suite import make


@contextmanager
def stand_in_driver(cluster):
    """Publishes one A100, and gives its ResourceSlices."""
    (node,) = cluster.list("Node")
    _, *slices = dra_node(node["metadata"]["name"], A100, 1)
    read_claims = {"apiGroups": ["resource.k8s.io"], "resources": ["resourceclaims"], "verbs": ["get"]}
    cluster.grant("kube-system", "default", [read_claims])
    driver = plugin("stand-in-dra-plugin", ["/dra_plugin.py"], ["/var/lib/kubelet/plugins_registry", "/var/run/cdi"])
    with cluster.temporary(driver, *slices):
        yield slices


@contextmanager
def cards_on_dra(cluster, driver):
    """Gives what the context manager `driver` does, which is to publish the Node's A100s.

    The Node is as NVIDIA's operator leaves it: ResourceSlices tell of its cards, and no label does.
    """
    (node,) = cluster.list("Node")
    cluster.patch(node, {"metadata": {"labels": dict.fromkeys(CARDS)}})
    try:
        with driver as running, cluster.temporary(DEVICE_CLASS, flavor(A100)):
            yield running
    finally:
        cluster.patch(node, {"metadata": {"labels": CARDS}})


@contextmanager
def installed_for_dra(cluster, driver):
    (node,) = cluster.list("Node")
    with cards_on_dra(cluster, driver) as running:
        assert make(cluster, "install", "CONFIG=config/samples/settings/demo.yaml") == 0
        eventually(lambda: cluster.get(node)["metadata"]["labels"].get(PRODUCT) == A100.product, timeout=180)
        yield running
    assert make(cluster, "install", "CONFIG=config/samples/settings/das.yaml") == 0


@contextmanager
def blocked(cluster, namespace, spec):
    """The Pod `blocker` runs meanwhile, in a queue of its own."""
    with gpu_queue(cluster, namespace, {A100: A100.quota(8)}, "blocking"):
        blocker = pod(spec, dict.fromkeys(QUEUED, "blocking"))
        blocker["metadata"]["name"] = "blocker"
        blocker = cluster.create(blocker, namespace)
        try:
            running_pod(cluster, namespace)
            yield
        finally:
            cluster.delete(blocker)


def free_the_cards(cluster, namespace):
    for obj in (obj for kind in ("Job", "Deployment", "Pod") for obj in cluster.list(kind, namespace)):
        cluster.delete(obj)
    eventually(lambda: not cluster.list("ResourceClaim", namespace), timeout=120)
