"""An operator's gang under Volcano's scheduler, on DRA.

The operator adds up its templates in the PodGroup's `minResources`, and the charge with them. No Pod asks a Node for
the charge, but Volcano starts no group unless Nodes offer all that it lists.
"""

import pytest

from e2e.commands import run
from e2e.harness import eventually
from e2e.harness.gpus import DEVICE_CLASS, H100, MODELS, dra_node, flavor
from e2e.harness.operators import operators
from e2e.operators.jobs import JOBS, manifest, needing
from tests.support.workloads import MEM

GANGS = {
    "MPIJob": "--gang-scheduling=volcano",
    "PyTorchJob": "--gang-scheduler-name=volcano",
    "RayCluster": "--batch-scheduler=volcano",
}


@pytest.fixture(scope="module")
def server(slicetoll):
    with slicetoll({"backend": "dra", "gpus": {"models": MODELS}}) as server:
        yield server


@pytest.fixture(scope="module")
def model(cluster, kueue):
    with cluster.temporary(DEVICE_CLASS, flavor(H100)):
        yield


@pytest.fixture
def node(cluster, model):
    """Two cards, each cut in two beforehand.

    A Volcano that is built on Kubernetes 1.35 or later finds no device beside its counters, where 1.34 wants them.
    """
    node, *cards = dra_node("h100-0", H100, 2)
    for spec in (card["spec"] for card in cards):
        halves = (device for device in spec["devices"] if "-3g40gb-" in device["name"])
        spec.update(devices=[device | {"consumesCounters": []} for device in halves], sharedCounters=[])
    with cluster.temporary(node, *cards):
        yield


@pytest.fixture(scope="module")
def start(cluster):
    with operators(cluster) as start:
        start("volcano-scheduler")
        queue = eventually(lambda: cluster.get("Queue", "default"))
        cluster.patch(queue, {"status": {"state": "Open"}}, "status")  # as Volcano's controller would
        yield start


@pytest.mark.parametrize(
    "kind", [pytest.param(kind, marks=needing("volcano-scheduler", *JOBS[kind].programs)) for kind in GANGS]
)
def test_a_gang_is_bound_to_its_slices_once_nodes_advertise_the_quota(cluster, team, server, start, kind):
    start(*JOBS[kind].programs, GANGS[kind])
    controller = (cluster.kubeconfig, "controller", "--once", f"--config={server.settings_file}")
    run(*controller, "--no-advertise")

    job = team.apply(manifest(kind, "3g.40gb", 4))
    eventually(lambda: any(MEM in event["message"] for event in team.events("PodGroup")), interval=0.25)
    (group,) = cluster.list("scheduling.volcano.sh/v1beta1/PodGroup", team.namespace)
    assert (group["status"]["phase"], int(group["spec"]["minResources"][MEM])) == ("Pending", 160)

    assert f"set {MEM}=160" in run(*controller).stdout
    pods = team.runs("3g.40gb", 4, JOBS[kind].others)
    assert {pod["spec"]["schedulerName"] for pod in pods} == {"volcano"}

    cluster.delete(job)  # the group keeps its share of what Nodes offer for as long as it exists
    eventually(lambda: not team.pods() and not cluster.find(group), interval=0.25)
