"""Whole cards, claims of one's own and Trainer's runtimes, under the real operators, on DRA."""

import pytest

from e2e.harness import eventually
from e2e.harness.facts import local_queue
from e2e.harness.gpus import WHOLE_GPU, devices_of
from e2e.harness.operators import operators
from e2e.harness.pods import live_pods
from e2e.operators.conftest import Team
from e2e.operators.jobs import JOBS, kinds, manifest
from e2e.operators.spark import Driver
from e2e.quota import usage
from e2e.teams import Teams, running
from e2e.test_counted import train_job
from tests.support.gpu_nodes import DRIVER, device_class
from tests.support.ways import devices, naming, own, profile_is
from tests.support.workloads import container, make

HALF = own(devices(profile_is("3g.40gb")), name="half")
TWO_CARDS = {"limits": {WHOLE_GPU: "2"}}


@pytest.fixture(scope="module")
def site(cluster, slicetoll, kueue):
    """A Node of two H100s, and a queue for every namespace. Only the controller finds out that the cards come whole."""
    with cluster.temporary(device_class(DRIVER, "gpu")), running(Teams, cluster, slicetoll) as site:
        site.add_node("h100")
        site.add_teams(a=1)
        cluster.patch(site.queue("a"), [{"op": "add", "path": "/spec/namespaceSelector", "value": {}}])
        yield site


@pytest.fixture(scope="module")
def start(cluster, site):
    with operators(cluster) as start:
        yield start


@pytest.fixture
def team(cluster, namespace, site, kind, start, tmp_path):
    for program in JOBS[kind].programs:
        start(program)
    queue, driver = site.queue("a"), Driver(cluster, tmp_path)
    cluster.create(local_queue(namespace, "queue", queue["metadata"]["name"]))
    yield Team(cluster, namespace, queue, driver)
    driver.follow([])
    # First, since the namespace would wait for a launcher's Pod, which the Job keeps until a kubelet has ended it.
    cluster.delete(make(kind) | {"metadata": {"name": "test", "namespace": namespace}})
    cluster.delete(cluster.get("Namespace", namespace))  # the next test needs the cards
    eventually(lambda: not live_pods(cluster, namespace) + cluster.list("Workload", namespace), interval=0.25)


def wait_for_workers(team, count, gb):
    """The Pods with claims and the devices of each, once they are all bound and the queue counts so many GB."""

    def check():
        pods = [pod for pod in team.pods() if pod["spec"].get("resourceClaims") and pod["spec"].get("nodeName")]
        assert (len(pods), usage(team.cluster, team.queue)) == (count, gb), [e["message"] for e in team.events()]
        return pods

    pods = eventually(check, interval=0.25)
    return pods, [devices_of(team.cluster, pod) for pod in pods]


def claiming(part, claim):
    """The same manifest, with the claim in each pod template that asked for a slice."""
    if isinstance(part, list):
        return [claiming(each, claim) for each in part]
    if not isinstance(part, dict):
        return part
    if "containers" in part and "nvidia.com/mig-" in str(part):
        spec = naming(claim)["spec"]
        spec["containers"][0]["name"] = part["containers"][0]["name"]
        return part | spec
    return {key: claiming(value, claim) for key, value in part.items()}


@pytest.mark.parametrize("kind", kinds(*JOBS))
def test_each_worker_gets_a_whole_card_and_pays_for_it(team, kind):
    job = manifest(kind, {WHOLE_GPU: 1}, 2)
    if kind == "SparkApplication":
        job["spec"]["executor"]["gpu"]["name"] = WHOLE_GPU
    team.apply(job)
    _, held = wait_for_workers(team, 2, 160)
    assert sorted(held) == [["gpu-0"], ["gpu-1"]]


@pytest.mark.parametrize("kind", kinds(*(kind for kind in JOBS if kind != "TrainJob")))
def test_each_worker_gets_what_its_own_claim_asks_for_and_pays_for_it(team, kind):
    team.cluster.create(HALF, team.namespace)
    job = claiming(manifest(kind, "3g.40gb", 2), HALF)
    if kind == "SparkApplication":
        del job["spec"]["executor"]["gpu"]
        job["spec"]["executor"]["template"] = naming(HALF)
        job["spec"]["executor"]["template"]["spec"]["containers"][0]["name"] = "spark-kubernetes-executor"
    team.apply(job)
    _, held = wait_for_workers(team, 2, 80)
    assert all("mig-3g40gb" in device for (device,) in held)


def two_nodes_of_two_slices(team, policy, runtimes):
    job = train_job(team.cluster, team.namespace, policy, runtimes)
    job["spec"]["trainer"] = {"numNodes": 2, "resourcesPerNode": container({"1g.10gb": 2})["resources"]}
    return job


@pytest.mark.parametrize("kind", kinds("TrainJob"))
@pytest.mark.parametrize(
    ("policy", "runtimes", "variable", "value"),
    [
        ("torch", TWO_CARDS, "PET_NPROC_PER_NODE", "2"),
        ("xgboost", {}, "DMLC_NUM_WORKER", "4"),
    ],
    ids=["torch", "xgboost"],
)
def test_a_runtime_starts_a_process_for_each_slice_and_adds_no_card(team, kind, policy, runtimes, variable, value):
    job = two_nodes_of_two_slices(team, policy, runtimes)
    team.apply(job)
    pods, held = wait_for_workers(team, 2, 40)
    assert [["mig-1g10gb" in device for device in each] for each in held] == [[True, True]] * 2
    assert all({"name": variable, "value": value} in pod["spec"]["containers"][0]["env"] for pod in pods)
    team.apply(job)
