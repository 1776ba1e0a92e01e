"""Kueue's `waitForPodsReady` takes the quota back from a Workload whose Pods find no place on a card."""

import pytest

from e2e.conftest import KUEUE_PROGRAM
from e2e.harness import eventually
from e2e.harness.gpus import COMPUTE, H100, MODELS, PAIRS, QUADS, devices_of, gpu_nodes, gpu_queue
from e2e.harness.kueue import QUOTA, run_kueue
from e2e.quota import condition, reserved, workload_of
from tests.support.workloads import make, template

pytestmark = [pytest.mark.kueue, pytest.mark.local]

BACKOFF = {"backoffBaseSeconds": 5, "backoffMaxSeconds": 5}
WHOLE_CARD = {"h100": {QUOTA: 80, COMPUTE: 7, PAIRS: 3, QUADS: 1}}


@pytest.fixture(scope="module", autouse=True)
def _one_card(cluster, slicetoll):
    with (
        gpu_nodes(cluster, [H100], cards=1),
        slicetoll({"backend": "dra", "unqueued": "allow", "gpus": {"models": MODELS}}),
        run_kueue(cluster, KUEUE_PROGRAM, {"waitForPodsReady": {"timeout": "10s", "requeuingStrategy": BACKOFF}}),
    ):
        yield


@pytest.fixture
def queue(cluster, namespace):
    with gpu_queue(cluster, namespace, {H100: H100.quota(1)}) as made:
        yield made
        for obj in (obj for kind in ("Job", "Deployment", "Pod") for obj in cluster.list(kind, namespace)):
            cluster.delete(obj, gracePeriodSeconds=0)  # no kubelet would confirm it


@pytest.fixture
def blocker(cluster, namespace):
    """A small slice outside any queue: the quota is free, and the card is not."""
    pod = cluster.create(make("Pod", template("1g.10gb"), queue=None, name="blocker"), namespace)
    eventually(lambda: cluster.get(pod)["spec"].get("nodeName"))
    return pod


def started(cluster, namespace):
    """The devices of the one Pod that is bound. It is made ready, as a kubelet would."""
    (pod,) = eventually(lambda: [pod for pod in cluster.list("Pod", namespace) if pod["spec"].get("nodeName")])
    cluster.patch(pod, {"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}, "status")
    return devices_of(cluster, pod)


def test_a_job_goes_back_to_the_queue_and_is_readmitted_with_the_same_charge(cluster, namespace, queue, blocker):
    job = cluster.create(make("Job", template("7g.80gb"), parallelism=1), namespace)
    eventually(lambda: reserved(cluster, queue) == WHOLE_CARD)
    workload = workload_of(cluster, job)
    eventually(lambda: condition(cluster.get(workload), "Evicted").get("reason") == "PodsReadyTimeout")
    eventually(lambda: not reserved(cluster, queue))

    cluster.delete(blocker, gracePeriodSeconds=0)
    (device,) = started(cluster, namespace)
    assert "mig-7g80gb" in device
    eventually(lambda: condition(cluster.get(workload), "PodsReady").get("status") == "True")
    assert cluster.get(workload)["spec"] == workload["spec"]
    eventually(lambda: reserved(cluster, queue) == WHOLE_CARD)


@pytest.mark.parametrize(("kind", "spec"), [("Deployment", {"replicas": 1}), ("Pod", {})])
def test_a_pod_is_deleted_and_only_a_deployment_makes_another(cluster, namespace, queue, blocker, kind, spec):
    cluster.create(make(kind, template("7g.80gb"), **spec), namespace)
    eventually(lambda: reserved(cluster, queue) == WHOLE_CARD)
    (first,) = (pod for pod in cluster.list("Pod", namespace) if pod["metadata"]["name"] != "blocker")
    eventually(lambda: not cluster.find(first))

    cluster.delete(blocker, gracePeriodSeconds=0)
    if kind == "Deployment":
        (device,) = started(cluster, namespace)
        assert "mig-7g80gb" in device
    eventually(lambda: reserved(cluster, queue) == (WHOLE_CARD if kind == "Deployment" else {}))
