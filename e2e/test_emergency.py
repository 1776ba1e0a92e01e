"""The manual's emergency step on DRA: what it stops, what it lets through, and what happens when it is undone."""

import re
import shlex
from contextlib import contextmanager

import pytest

from e2e.commands import run
from e2e.harness import ApiError, eventually
from e2e.harness.doctor import doctor
from e2e.harness.gpus import H100, devices_of, gpu_nodes, gpu_queue
from e2e.harness.server import CONFIG
from e2e.quota import usage
from e2e.rendering import load
from tests.support.workloads import MEM, make, template

pytestmark = [pytest.mark.kueue, pytest.mark.local]

SETTINGS = {"backend": "dra"}
MANUAL = (CONFIG.parent / "docs/operations.md").read_text()
SLICE = template("1g.10gb")
# In a namespace that the webhook leaves alone.
_EMPTY_CLAIM = {
    "apiVersion": "resource.k8s.io/v1",
    "kind": "ResourceClaim",
    "metadata": {"name": "probe", "namespace": "kube-system", "labels": {"slicetoll.io/placeholder": "true"}},
    "spec": {},
}


@pytest.fixture(scope="module")
def server(cluster, kueue, slicetoll):
    with gpu_nodes(cluster, [H100], cards=4), slicetoll(SETTINGS) as server:
        yield server


@pytest.fixture
def queue(cluster, namespace, server):
    with gpu_queue(cluster, namespace, {H100: {MEM: 80}}) as queue:
        yield queue
        # No kubelet confirms that a Pod has ended, so its claim would keep the card from later tests.
        for kind in ("Job", "Pod"):
            for obj in cluster.list(kind, namespace):
                cluster.delete(obj, gracePeriodSeconds=0)
        eventually(lambda: not with_devices(cluster, namespace))


def refusal_of(cluster, obj):
    try:
        cluster.create(obj, dry_run=True)
    except ApiError as error:
        return error.message
    return ""


@pytest.fixture
def policies(cluster):
    """Those that every DRA install has, less the one on names, which has a test of its own."""
    shipped = load((CONFIG / "components/dra/policy.yaml").read_text())
    # The last to be made is the one that the probe shows to be in force.
    with cluster.temporary(*shipped[4:], *shipped[2:4]):
        eventually(lambda: "did not fill this claim" in refusal_of(cluster, _EMPTY_CLAIM))
        yield
    eventually(lambda: not refusal_of(cluster, _EMPTY_CLAIM))


@contextmanager
def emergency(cluster, server):
    server.stop()
    try:
        cluster.kubectl(*shlex.split(re.search(r"^kubectl (delete mutatingwebhook.*)", MANUAL, re.M)[1]))
        eventually(lambda: not server.is_missed())
        yield
    finally:
        cluster.create(server.configuration)
        eventually(server.is_missed)
        server.start()


def reviewed_pod(cluster, namespace):
    """A Pod as the webhook passes it on. Stored in the outage, it is one whose claim and Workload are yet to come."""
    first = cluster.create(make("Pod", SLICE, name="first"), namespace)
    eventually(lambda: cluster.get(first)["spec"].get("nodeName"))
    return cluster.create(make("Pod", SLICE), namespace, dry_run=True)


def held_job(cluster, namespace):
    """A charged Job that makes its Pod once `release` is called."""
    local_queue = cluster.patch(cluster.get("LocalQueue", "queue", namespace), {"spec": {"stopPolicy": "Hold"}})
    eventually(lambda: "'Stopped'" in str(cluster.get(local_queue)["status"]))
    cluster.create(make("Job", SLICE, parallelism=1), namespace)
    eventually(lambda: cluster.list("Workload", namespace))
    return lambda: cluster.patch(local_queue, {"spec": {"stopPolicy": "None"}})


def with_devices(cluster, namespace):
    return [pod for pod in cluster.list("Pod", namespace) if pod["spec"].get("nodeName") and devices_of(cluster, pod)]


def explained(cluster, namespace, subject):
    return " ".join(run(cluster.kubeconfig, "explain", subject, "-n", namespace).stdout.split())


@pytest.mark.usefixtures("policies")
def test_a_pod_waits_for_the_webhook_and_then_runs_within_quota(cluster, namespace, kueue, server, queue):
    pod = reviewed_pod(cluster, namespace)
    with emergency(cluster, server):
        cluster.create(pod)
        eventually(lambda: "did not fill this claim" in explained(cluster, namespace, "pod/test"))
        eventually(lambda: "did not count this Workload" in kueue.log)
        assert "nodeName" not in cluster.get(pod)["spec"]
    eventually(lambda: len(with_devices(cluster, namespace)) == 2)
    eventually(lambda: usage(cluster, queue) == 20)


@pytest.mark.usefixtures("policies")
def test_a_charged_job_makes_no_pod_until_the_webhook_can_give_it_a_slice(cluster, namespace, server, queue):
    release = held_job(cluster, namespace)
    with emergency(cluster, server):
        release()
        eventually(lambda: "did not give this Pod its slices" in explained(cluster, namespace, "job/test"))
        assert cluster.list("Pod", namespace) == []
        assert cluster.create(make("Pod", template(None), None), namespace, dry_run=True)
    eventually(lambda: with_devices(cluster, namespace))


class TestWithoutThePolicies:
    def test_a_pod_with_an_empty_claim_is_named_until_it_is_made_again(self, cluster, namespace, server, queue):
        pod = reviewed_pod(cluster, namespace)
        with emergency(cluster, server):
            cluster.create(pod)
            eventually(lambda: cluster.get(pod)["spec"].get("nodeName"))
        assert "without a GPU" in explained(cluster, namespace, "pod/test")
        report = doctor(cluster, SETTINGS)
        assert f"Pod {namespace}/test: its ResourceClaim" in report["pods"]
        assert "slicetoll-filled-claims" in report["claims"]

        cluster.delete(pod, gracePeriodSeconds=0)
        eventually(lambda: not cluster.find(pod))
        cluster.create(make("Pod", SLICE), namespace)
        eventually(lambda: len(with_devices(cluster, namespace)) == 2)
        assert "Nothing is stuck" in explained(cluster, namespace, "pod/test")
        assert f"Pod {namespace}/" not in doctor(cluster, SETTINGS)["pods"]

    def test_a_jobs_pod_that_got_no_claim_is_named_until_it_is_deleted(self, cluster, namespace, server, queue):
        release = held_job(cluster, namespace)
        with emergency(cluster, server):
            release()
            (pod,) = eventually(lambda: cluster.list("Pod", namespace))
        assert "without a GPU" in explained(cluster, namespace, "job/test")
        assert f"Pod {namespace}/{pod['metadata']['name']}: it has the charge" in doctor(cluster, SETTINGS)["pods"]

        cluster.delete(pod, gracePeriodSeconds=0)
        eventually(lambda: with_devices(cluster, namespace))
        assert "Nothing is stuck" in explained(cluster, namespace, "job/test")
