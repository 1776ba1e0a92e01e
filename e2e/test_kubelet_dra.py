"""The DRA back end, from `make install` to the device in the container. Run by `make e2e-node` and `make e2e-kind`."""

import pytest

from e2e.node.pods import container, job, plugin, pod, pod_spec, running_pod, seen, wait_for_usage
from e2e.node.suite import make
from tests.support.workloads import FALLBACK

pytestmark = [pytest.mark.kubelet, pytest.mark.usefixtures("kueue", "dra")]

DRA, DRIVER = "resource.k8s.io/v1", "gpu.nvidia.com"
PROFILES = ["3g.20gb", "2g.10gb", "2g.10gb", "1g.5gb"]


@pytest.fixture(scope="module")
def dra(cluster):
    (node,) = (node["metadata"]["name"] for node in cluster.list("Node"))
    devices = [
        {
            "name": f"{profile.replace('.', '-')}-{index}",
            "attributes": {"type": {"string": "mig"}, "profile": {"string": profile}},
        }
        for index, profile in enumerate(PROFILES)
    ]
    pool = {"name": node, "generation": 1, "resourceSliceCount": 1}
    offer = {"driver": DRIVER, "nodeName": node, "pool": pool, "devices": devices}
    selection = {"selectors": [{"cel": {"expression": f"device.driver == '{DRIVER}'"}}]}
    read_claims = {"apiGroups": ["resource.k8s.io"], "resources": ["resourceclaims"], "verbs": ["get"]}
    cluster.grant("kube-system", "default", [read_claims])
    with cluster.temporary(
        plugin("stand-in-dra-plugin", ["/dra_plugin.py"], ["/var/lib/kubelet/plugins_registry", "/var/run/cdi"]),
        {"apiVersion": DRA, "kind": "DeviceClass", "metadata": {"name": "mig.nvidia.com"}, "spec": selection},
        {"apiVersion": DRA, "kind": "ResourceSlice", "metadata": {"name": node}, "spec": offer},
    ):
        assert make(cluster, "install", "CONFIG=config/samples/settings/dra.yaml") == 0
        yield
    assert make(cluster, "install", "CONFIG=config/default/settings.yaml") == 0


def test_a_job_sees_its_first_choice_and_the_next_job_its_fallback(cluster, namespace, make_queue):
    queue = make_queue(40)
    spec = pod_spec(container("main", {"3g.20gb": 1}))
    for name, slices in (("first", {"3g.20gb": 1}), ("second", {"2g.10gb": 2})):
        cluster.create(job(spec, name, annotations={FALLBACK: "2g.10gb*2"}), namespace)
        assert seen(cluster, running_pod(cluster, namespace, labelSelector=f"job-name={name}"), "main") == slices
    wait_for_usage(cluster, queue, 40)


def test_a_queued_pod_is_charged_and_sees_its_slice(cluster, namespace, make_queue):
    queue = make_queue(40)
    cluster.create(pod(pod_spec(container("main", {"1g.5gb": 1}), container("logger", {}))), namespace)
    started = running_pod(cluster, namespace)
    assert seen(cluster, started, "main") == {"1g.5gb": 1}
    assert seen(cluster, started, "logger") == {}
    wait_for_usage(cluster, queue, 5)
