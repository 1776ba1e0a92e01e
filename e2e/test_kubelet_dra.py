"""The DRA back end, from `make install` to the device in the container. Run by `make e2e-node` and `make e2e-kind`.

The Node is as NVIDIA's operator leaves it: ResourceSlices tell of its one A100, and no label does.
"""

import pytest

from e2e.harness import eventually
from e2e.harness.gpus import A100, COMPUTE, DEVICE_CLASS, PRODUCT, dra_node, flavor, gpu_queue
from e2e.harness.kueue import QUOTA
from e2e.node.das import CARDS
from e2e.node.pods import container, deployment, job, plugin, pod, pod_spec, running_pod, seen
from e2e.node.suite import make
from e2e.quota import reserved
from tests.support.workloads import FALLBACK

pytestmark = [pytest.mark.kubelet, pytest.mark.usefixtures("kueue", "dra")]
every_kind = pytest.mark.parametrize("workload", [job, pod, deployment])


@pytest.fixture(scope="module")
def dra(cluster):
    (node,) = cluster.list("Node")
    _, *slices = dra_node(node["metadata"]["name"], A100, 1)
    read_claims = {"apiGroups": ["resource.k8s.io"], "resources": ["resourceclaims"], "verbs": ["get"]}
    cluster.grant("kube-system", "default", [read_claims])
    driver = plugin("stand-in-dra-plugin", ["/dra_plugin.py"], ["/var/lib/kubelet/plugins_registry", "/var/run/cdi"])
    cluster.patch(node, {"metadata": {"labels": dict.fromkeys(CARDS)}})
    try:
        with cluster.temporary(driver, DEVICE_CLASS, *slices, flavor(A100)):
            assert make(cluster, "install", "CONFIG=config/samples/settings/demo.yaml") == 0
            eventually(lambda: cluster.get(node)["metadata"]["labels"].get(PRODUCT) == A100.product, timeout=180)
            yield
    finally:
        cluster.patch(node, {"metadata": {"labels": CARDS}})
    assert make(cluster, "install", "CONFIG=config/default/settings.yaml") == 0


@pytest.fixture
def start(cluster, namespace):
    """`start(manifest)` gives what the container `main` sees, and the GB and compute units that Kueue holds."""

    def start(manifest):
        cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=manifest)
        started = running_pod(cluster, namespace, fieldSelector="metadata.name!=blocker")
        assert seen(cluster, started, "logger") == {}
        held = eventually(lambda: reserved(cluster, queue))[A100.flavor]
        return seen(cluster, started, "main"), held[QUOTA], held[COMPUTE]

    with gpu_queue(cluster, namespace, {A100: A100.quota(1)}) as queue:
        yield start
        for obj in (obj for kind in ("Job", "Deployment", "Pod") for obj in cluster.list(kind, namespace)):
            cluster.delete(obj)
        eventually(lambda: not cluster.list("ResourceClaim", namespace), timeout=120)  # the next test needs the card


def asking(limits):
    return pod_spec(container("main", {}) | {"resources": {"limits": limits}}, container("logger", {}))


@every_kind
def test_by_profile(start, workload):
    assert start(workload(asking({"nvidia.com/mig-2g.10gb": 2}))) == ({"2g.10gb": 2}, 20, 4)


@every_kind
def test_by_memory(start, workload):
    """The settings also list the H100, where this would be a 2g.20gb."""
    assert start(workload(asking({"slicetoll.io/gpu-memory": "18Gi"}))) == ({"3g.20gb": 1}, 20, 3)


@every_kind
@pytest.mark.parametrize(("is_free", "slices"), [(True, {"4g.20gb": 1}), (False, {"1g.5gb": 2})], ids=["free", "taken"])
def test_with_a_fallback(cluster, namespace, start, workload, is_free, slices):
    if not is_free:
        blocker = pod(pod_spec(container("main", {"4g.20gb": 1})), labels={})
        cluster.create(blocker | {"metadata": {"name": "blocker"}}, namespace)
        running_pod(cluster, namespace)
    manifest = workload(asking({"nvidia.com/mig-4g.20gb": 1}))
    manifest["metadata"]["annotations"] = {FALLBACK: "1g.5gb*2"}
    assert start(manifest) == (slices, 20, 4)
