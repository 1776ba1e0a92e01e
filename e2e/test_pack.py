"""With the default settings, the real scheduler packs small slices, and keeps a service on two Nodes."""

from collections import Counter

import pytest

from e2e.harness import eventually
from e2e.harness.gpus import H100, gpu_nodes, gpu_queue
from tests.support.workloads import make, template

pytestmark = [pytest.mark.local, pytest.mark.usefixtures("nodes")]

RUNNING = {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}


@pytest.fixture(scope="module")
def nodes(cluster, slicetoll):
    with gpu_nodes(cluster, [H100], nodes=6, cards=4), slicetoll({"backend": "dra"}):
        yield


@pytest.fixture
def placed(cluster, namespace):
    """`placed(count, **labels)` plays the kubelet until just so many Pods run, and counts them by Node."""

    def look(count, labels):
        live = []
        for pod in cluster.list("Pod", namespace):
            if "deletionTimestamp" in pod["metadata"]:
                cluster.delete(pod, gracePeriodSeconds=0)
            elif "nodeName" in pod["spec"] and labels.items() <= pod["metadata"]["labels"].items():
                live.append(pod["spec"]["nodeName"])
                if pod["status"]["phase"] != "Running":
                    cluster.patch(pod, RUNNING, "status")
        return len(live) == count and Counter(live)

    yield lambda count, **labels: eventually(lambda: look(count, labels), interval=0.2, timeout=120)
    for obj in (obj for kind in ("Job", "Deployment", "StatefulSet", "Pod") for obj in cluster.list(kind, namespace)):
        cluster.delete(obj, gracePeriodSeconds=0)
    eventually(lambda: not look(-1, {}) and not cluster.list("ResourceClaim", namespace), timeout=120)


def serve_and_roll_out(cluster, namespace, placed, kind, replicas, queue):
    at_once = {"podManagementPolicy": "Parallel"} if kind == "StatefulSet" else {}
    service = cluster.create(make(kind, template("1g.10gb"), queue, replicas=replicas, **at_once), namespace)
    first = placed(replicas, app="test")
    cluster.patch(service, {"spec": {"template": {"metadata": {"labels": {"revision": "2"}}}}})
    return [len(first), len(placed(replicas, revision="2"))]


@pytest.mark.parametrize(("kind", "replicas"), [("Deployment", 2), ("Deployment", 8), ("StatefulSet", 2)])
def test_replicas_are_on_two_nodes_however_one_draws_them(cluster, namespace, placed, kind, replicas):
    pod = template("1g.10gb")
    pod["metadata"]["labels"] = {"app": "batch"}
    cluster.create(make("Job", pod, None, "batch", parallelism=8), namespace)
    assert len(placed(8, app="batch")) == 1
    # A ReplicaSet makes its second and third Pod at one moment, so both may join the pair.
    assert {*serve_and_roll_out(cluster, namespace, placed, kind, replicas, None)} <= {2, 3}


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_and_so_are_those_that_kueue_admits(cluster, namespace, placed, kueue, kind):
    with gpu_queue(cluster, namespace, {H100: H100.quota(8)}):
        assert {*serve_and_roll_out(cluster, namespace, placed, kind, 4, "queue")} <= {2, 3}
        for obj in cluster.list(kind, namespace):
            cluster.delete(obj)
