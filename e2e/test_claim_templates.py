"""The controller brings back the ResourceClaimTemplates that are deleted while something needs them."""

import pytest

from e2e.harness import eventually
from e2e.harness.controller import run_controller
from e2e.harness.gpus import H100, devices_of, gpu_nodes, gpu_queue
from e2e.harness.kueue import PROBE
from e2e.harness.server import CONFIG
from e2e.quota import usage, why_waiting
from e2e.rendering import load
from tests.support.workloads import MEM, make, template

pytestmark = pytest.mark.local


@pytest.fixture(scope="module")
def server(slicetoll):
    with slicetoll({"backend": "dra"}) as server:
        yield server


def delete_templates(cluster, namespace):
    """Gives what they held."""
    deleted = cluster.list("ResourceClaimTemplate", namespace)
    for each in deleted:
        cluster.delete(each)
    return contents(deleted)


def contents(templates):
    return {each["metadata"]["name"]: (each["metadata"]["labels"], each["spec"]) for each in templates}


def test_a_pods_templates_come_back_as_they_were_past_the_policy_on_names(cluster, namespace, server):
    cluster.create(make("Pod", template("1g.10gb", schedulingGates=[{"name": "example.com/wait"}])), namespace)
    policy = load((CONFIG / "components/dra/policy.yaml").read_text())[:2]
    with cluster.temporary(*policy), run_controller(cluster, server):
        for _ in range(2):
            deleted = delete_templates(cluster, namespace)
            assert len(deleted) == 2
            eventually(lambda deleted=deleted: contents(cluster.list("ResourceClaimTemplate", namespace)) == deleted)


def test_waiting_pods_start_after_their_templates_are_deleted_and_kueue_restarts(cluster, namespace, server, kueue):
    with (
        gpu_nodes(cluster, [H100]),
        gpu_queue(cluster, namespace, {H100: {MEM: 80}}) as queue,
        run_controller(cluster, server),
    ):
        holder = cluster.create(make("Pod", template("7g.80gb"), name="holder"), namespace)
        eventually(lambda: usage(cluster, queue) == 80)
        why_waiting(cluster, cluster.create(make("Pod", template("1g.10gb")), namespace))
        cluster.create(make("Deployment", template("2g.20gb")), namespace)
        eventually(lambda: len(cluster.list("Workload", namespace)) == 4)
        kueue.kill()
        deleted = delete_templates(cluster, namespace)
        eventually(lambda: contents(cluster.list("ResourceClaimTemplate", namespace)) == deleted)
        kueue.start()
        eventually(lambda: cluster.create(PROBE, dry_run=True))
        cluster.delete(holder, gracePeriodSeconds=0)
        eventually(lambda: not cluster.find(holder))

        def placed():
            return [devices_of(cluster, pod) for pod in cluster.list("Pod", namespace) if pod["spec"].get("nodeName")]

        eventually(lambda: [len(devices) for devices in placed()] == [1] * 3)
        eventually(lambda: usage(cluster, queue) == 50)
