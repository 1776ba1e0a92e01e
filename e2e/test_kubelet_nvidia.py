"""The DRA back end under NVIDIA's own kubelet plugin, whose two A100s are a mock. Run by `make e2e-node`."""

import shutil
from collections import Counter

import pytest

from admission.inventory.clearings import MOVABLE
from e2e.commands import run
from e2e.harness import eventually
from e2e.harness.gpus import A100, COMPUTE, devices_of, gpu_queue
from e2e.harness.kueue import QUOTA
from e2e.node import pods
from e2e.node.dra import blocked, free_the_cards, installed_for_dra
from e2e.node.pods import deployment, job, pod, pod_spec, running_pod
from e2e.node.real_driver import CARDS, Driver
from e2e.quota import reserved
from tests.support.workloads import FALLBACK

pytestmark = [pytest.mark.kubelet, pytest.mark.nvidia, pytest.mark.usefixtures("kueue", "queue")]
LIST_DEVICES = "echo devices=$(ls -m -w0 /dev/nvidia[0-9]* /dev/nvidia-caps/* 2>/dev/null | tr -d ' ')"


@pytest.fixture(scope="module")
def driver(cluster, tmp_path_factory):
    with installed_for_dra(cluster, Driver(cluster, tmp_path_factory.mktemp("driver"))) as running:
        yield running
    for each in running.published():  # the kubelet would take half a minute
        cluster.delete(each)


@pytest.fixture
def queue(cluster, namespace, driver):
    with gpu_queue(cluster, namespace, {A100: A100.quota(CARDS)}) as made:
        yield made
        free_the_cards(cluster, namespace)
    eventually(lambda: driver.slices() == [])


def container(name, slices, then="sleep infinity"):
    return pods.container(name, slices) | {"command": ["sh", "-c", f"{LIST_DEVICES}; {then}"]}


def files_of(cluster, started, name):
    return set(pods.devices_of(cluster, started, name))


def slices_of(cluster, driver, started, name):
    """The slices that a container can open. It must have no other device of a GPU's."""
    files = files_of(cluster, started, name)
    found = [each for each in driver.slices() if each <= files]
    assert set().union(*found) == files
    return found


def profiles(driver):
    """Of the published devices, by name."""
    devices = (device for each in driver.published() for device in each["spec"].get("devices") or ())
    return {device["name"]: device["attributes"]["profile"]["string"] for device in devices}


def allocated(cluster, driver, started):
    return Counter(map(profiles(driver).get, devices_of(cluster, started)))


@pytest.mark.parametrize("workload", [job, pod, deployment])
def test_a_slice_is_cut_for_a_queued_workload_and_is_gone_after_it(cluster, namespace, driver, queue, workload):
    assert driver.slices() == []
    cluster.create(workload(pod_spec(container("main", {"2g.10gb": 2}), container("logger", {}))), namespace)
    started = running_pod(cluster, namespace)
    assert allocated(cluster, driver, started) == {"2g.10gb": 2}
    assert len(slices_of(cluster, driver, started, "main")) == len(driver.slices()) == 2
    assert files_of(cluster, started, "logger") == set()
    held = eventually(lambda: reserved(cluster, queue))[A100.flavor]
    assert (held[QUOTA], held[COMPUTE]) == (20, 4)

    free_the_cards(cluster, namespace)
    eventually(lambda: driver.slices() == [])


def test_each_container_has_its_own_slices(cluster, namespace, driver):
    init = container("init", {"1g.5gb": 1}, then="true")
    spec = pod_spec(container("main", {"1g.5gb": 1, "4g.20gb": 1}), container("other", {"1g.5gb": 2}))
    cluster.create(job(spec | {"initContainers": [init]}), namespace)
    started = running_pod(cluster, namespace)
    assert allocated(cluster, driver, started) == {"1g.5gb": 4, "4g.20gb": 1}
    given = [slices_of(cluster, driver, started, name) for name in ("init", "main", "other")]
    assert [len(each) for each in given] == [1, 2, 2]
    assert len({frozenset(files) for each in given for files in each}) == 5


@pytest.mark.parametrize(
    ("limits", "profile"),
    [
        ({"slicetoll.io/gpu-memory": "18Gi"}, "3g.20gb"),
        ({"nvidia.com/mig-1g.5gb.me": 1}, "1g.5gb+me"),
        ({"nvidia.com/mig-7g.40gb": 1}, "7g.40gb"),
    ],
)
def test_the_plugin_prepares_what_was_asked_for(cluster, namespace, driver, limits, profile):
    cluster.create(job(pod_spec(container("main", {}) | {"resources": {"limits": limits}})), namespace)
    started = running_pod(cluster, namespace)
    assert allocated(cluster, driver, started) == {profile: 1}
    assert len(slices_of(cluster, driver, started, "main")) == 1


def test_the_plugin_prepares_a_fallback(cluster, namespace, driver):
    wanting = job(pod_spec(container("main", {"4g.20gb": 1})), annotations={FALLBACK: "1g.5gb*2"})
    with blocked(cluster, namespace, pod_spec(container("main", {"4g.20gb": CARDS}))):
        cluster.create(wanting, namespace)
        started = running_pod(cluster, namespace, labelSelector="job-name=train")
    assert allocated(cluster, driver, started) == {"1g.5gb": 2}
    assert len(slices_of(cluster, driver, started, "main")) == 2


def test_a_job_that_ends_leaves_its_cards_to_be_cut_anew_for_the_next(cluster, namespace, driver):
    first = cluster.create(job(pod_spec(container("main", {"3g.20gb": 2 * CARDS}, then="true")), "first"), namespace)
    cluster.create(job(pod_spec(container("main", {"4g.20gb": CARDS})), "second"), namespace)
    started = running_pod(cluster, namespace, labelSelector="job-name=second")
    assert eventually(lambda: cluster.get(first)["status"].get("succeeded")) == 1
    assert len(slices_of(cluster, driver, started, "main")) == len(driver.slices()) == CARDS


def test_a_small_slice_is_moved_so_that_a_whole_card_can_be_cut(cluster, namespace, driver):
    def start(name, slices, **metadata):
        made = cluster.create(job(pod_spec(container("main", slices)), name, **metadata), namespace)
        return made, running_pod(cluster, namespace, labelSelector=f"job-name={name}")

    def card_of(started):
        return devices_of(cluster, started)[0].partition("-mig")[0]

    # The fillers leave the small slice no place but on the other card.
    _, stays = start("stays", {"4g.20gb": 1})
    (first, _), (filler, _) = start("first", {"4g.20gb": 1}), start("filler", {"3g.20gb": 2})
    cluster.delete(first)
    eventually(lambda: len(driver.slices()) == 3)
    _, moves = start("moves", {"1g.5gb": 1}, annotations={MOVABLE: "true"})
    cleared = card_of(moves)
    assert card_of(stays) != cleared
    (small,) = slices_of(cluster, driver, moves, "main")
    cluster.delete(filler)
    eventually(lambda: len(driver.slices()) == 2)

    _, whole = start("whole", {"7g.40gb": 1})
    assert (allocated(cluster, driver, whole), card_of(whole)) == ({"7g.40gb": 1}, cleared)
    again = running_pod(cluster, namespace, labelSelector="job-name=moves")
    assert (again["metadata"]["uid"] != moves["metadata"]["uid"], card_of(again)) == (True, card_of(stays))
    assert slices_of(cluster, driver, again, "main") != [small]
    assert len(slices_of(cluster, driver, whole, "main")) == 1
    assert (len(driver.slices()), cluster.get(stays)["status"]["phase"]) == (3, "Running")


def test_a_restart_of_the_plugin_keeps_the_slices_of_running_pods(cluster, namespace, driver):
    cluster.create(job(pod_spec(container("main", {"3g.20gb": 1}))), namespace)
    started = running_pod(cluster, namespace)
    driver.stop()
    driver.start()
    assert len(slices_of(cluster, driver, started, "main")) == 1
    picture = run(cluster.kubeconfig, "usage", "--cards").stdout
    assert any("3g.20gb" in line and "train" in line for line in picture.splitlines()), picture


def test_turning_dynamic_mig_on_destroys_every_slice_that_no_claim_holds(cluster, namespace, driver, tmp_path):
    cluster.create(job(pod_spec(container("main", {"3g.20gb": 1, "2g.10gb": 1}))), namespace)
    cut = set(devices_of(cluster, running_pod(cluster, namespace)))
    shutil.copytree(driver.capabilities, tmp_path / "cut")
    free_the_cards(cluster, namespace)
    eventually(lambda: driver.slices() == [])
    driver.stop()
    shutil.copytree(tmp_path / "cut", driver.capabilities, dirs_exist_ok=True)  # as an admin would cut them

    driver.start(dynamic=False)
    try:
        assert set(profiles(driver)) == cut  # so what the plugin had cut is what the scheduler had chosen
        cluster.create(job(pod_spec(container("main", {"2g.10gb": 1})), "static"), namespace)
        held = slices_of(cluster, driver, running_pod(cluster, namespace), "main")
        assert (len(held), len(driver.slices())) == (1, 2)
    finally:
        driver.stop()
        driver.start()
    assert driver.slices() == held
