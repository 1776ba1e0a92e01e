"""What docs/concepts.md says that Kueue can do with no webhook, and what it cannot."""

import pytest

from e2e.conftest import KUEUE_PROGRAM
from e2e.harness import eventually, kueue_alone
from e2e.harness.gpus import A100, COMPUTE, H100, PAIRS, QUADS, gpu_nodes, gpu_queue
from e2e.harness.kueue import QUOTA, run_kueue
from e2e.quota import condition, reserved, why_waiting, workload_of
from tests.support.workloads import make, template

pytestmark = [pytest.mark.kueue, pytest.mark.local]
MODELS = (A100, H100)


@pytest.fixture(scope="module", autouse=True)
def _no_webhook(cluster):
    assert not cluster.find("MutatingWebhookConfiguration", "slicetoll")
    with (
        cluster.temporary(*kueue_alone.device_classes(MODELS)),
        gpu_nodes(cluster, cards=1),
        run_kueue(cluster, KUEUE_PROGRAM, kueue_alone.kueue_settings(MODELS)),
    ):
        yield


@pytest.fixture
def queue(cluster, namespace):
    with gpu_queue(cluster, namespace, {model: kueue_alone.quota(model, 1, MODELS) for model in MODELS}) as made:
        yield made
        for obj in (*cluster.list("Job", namespace), *cluster.list("Pod", namespace)):
            cluster.delete(obj, gracePeriodSeconds=0)  # no kubelet would confirm it


def test_a_job_is_charged_all_four_quotas_and_placed_on_the_model_that_has_its_profile(cluster, namespace, queue):
    cluster.create(make("Job", template("4g.40gb"), name="first", parallelism=1), namespace)
    (claim,) = eventually(
        lambda: [c for c in cluster.list("ResourceClaim", namespace) if c["status"].get("allocation")]
    )
    (device,) = claim["status"]["allocation"]["devices"]["results"]
    assert (device["pool"], "mig-4g40gb" in device["device"]) == ("h100-0", True)
    charged = {QUOTA: 40, COMPUTE: 4, PAIRS: 2, QUADS: 1, "nvidia.com/mig-4g.40gb": 1}
    eventually(lambda: reserved(cluster, queue) == {"h100": charged})

    # Its GB are free, but no card has a second place for it.
    second = cluster.create(make("Job", template("4g.40gb"), name="second", parallelism=1), namespace)
    assert "insufficient unused quota for slicetoll.io/compute" in why_waiting(cluster, second)


@pytest.mark.parametrize("resource", ["nvidia.com/mig-2g.18gb", "slicetoll.io/gpu-memory"])
def test_a_mistyped_profile_or_a_request_by_memory_is_accepted_and_waits(cluster, namespace, queue, resource):
    job = cluster.create(make("Job", template({resource: 1})), namespace)
    said = f"resource {resource} unavailable in ClusterQueue"
    eventually(lambda: said in condition(workload_of(cluster, job), "QuotaReserved").get("message", ""))
