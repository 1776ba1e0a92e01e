"""Carrying a clearing out, whatever happens meanwhile."""

import copy
from contextlib import suppress

import pytest

from admission.inventory.clearings import HOLD, STOPPED, stop_key
from tests.support.gpu_nodes import MIG_CLASS
from tests.support.scene import Killed, Scene


def gang_behind_two(**settings):
    scene = Scene(nodes=3, **settings)
    scene.job("x", "n0 gpu-0 1g.10gb 0"), scene.job("y", "n1 gpu-0 1g.10gb 0")
    scene.job("z", "n2 gpu-0 1g.10gb 0", priority=9), scene.job("gang", "7g.80gb", "7g.80gb", priority=1)
    return scene


def held(**settings):
    scene = gang_behind_two(**settings)
    scene.reconcile()
    assert (len(scene.holds()), scene.evicted()) == (2, [])
    return scene


def stopped():
    scene = held()
    scene.reconcile(2)
    assert scene.evicted() == ["x", "y"]
    scene.terminate("x-0"), scene.terminate("y-0")
    return scene


def play_the_others(scene):
    """Kueue and the kubelet end what is evicted, and the scheduler binds a Pod that has its devices."""
    for name in scene.evicted():
        scene.remove(f"{name}-0")
    for pod in ("gang-0", "gang-1"):
        if allocation := scene.allocation(pod):
            scene.edit("pods", pod, {"spec": {"nodeName": allocation["devices"]["results"][0]["pool"]}})


@pytest.mark.parametrize("writes", range(1, 20))
def test_a_controller_that_is_killed_after_any_write_leaves_nothing_behind(writes):
    scene = gang_behind_two()
    scene.writes_left = writes
    for _ in range(12):
        with suppress(Killed):
            scene.reconcile(3)
        scene.writes_left = scene.writes_left or None
        play_the_others(scene)
    scene.writes_left = None
    nodes = sorted(scene.objects["pods", pod]["spec"]["nodeName"] for pod in ("gang-0", "gang-1"))
    assert (nodes, scene.evicted(), scene.holds()) == (["n0", "n1"], ["x", "y"], [])
    for node, title in {"n0": "Job a/x", "n1": "Job a/y"}.items():
        written = str(scene.objects["nodes", node])
        assert (stop_key(title) in written, title in written) == (True, False)
    scene.reconcile(600)
    assert STOPPED not in str(scene.objects)


def test_each_side_is_told_of_the_other():
    notes = {(each["regarding"]["name"], each["reason"]): each["note"] for each in stopped().events}
    assert notes["x", "Preempted"] == "Preempted to make room on n0 for Job a/gang"
    assert "it stops Job a/y, as its ClusterQueue's policy allows" in notes["gang", "MakingRoom"]


def test_nothing_is_done_before_the_scheduler_has_had_ten_seconds():
    scene = gang_behind_two()
    scene.reconcile(-2)
    assert scene.holds() == []


def test_a_place_is_not_handed_over_while_a_victim_is_on_it_and_then_has_the_classes_config():
    scene = stopped()
    scene.add(copy.deepcopy(MIG_CLASS))["spec"]["config"] = [{"opaque": {"driver": "it"}}]
    scene.objects["deviceclasses", "mig.nvidia.com"] = scene.objects.pop(("deviceclasss", "mig.nvidia.com"))
    scene.remove("x-0"), scene.reconcile(5)
    assert (scene.allocation("gang-0"), scene.allocation("gang-1")) == (None, None)
    scene.remove("y-0"), scene.reconcile(1)
    config = [{"source": "FromClass", "requests": ["mig/alt0"], "opaque": {"driver": "it"}}]
    assert scene.allocation("gang-0")["devices"]["config"] == config


def test_the_place_of_a_pod_with_no_grace_period_is_handed_over_once_its_slice_is_surely_destroyed():
    scene = gang_behind_two()
    scene.edit("pods", "x-0", {"spec": {"terminationGracePeriodSeconds": 0}})
    scene.reconcile(), scene.reconcile(2)
    scene.remove("x-0"), scene.remove("y-0"), scene.reconcile(1), scene.reconcile(8)
    assert (scene.evicted(), scene.allocation("gang-0")) == (["x", "y"], None)
    scene.reconcile(2)
    assert scene.allocation("gang-0")


def test_a_slice_that_the_scheduler_slipped_in_ends_the_clearing_before_anyone_is_stopped():
    scene = held()
    scene.job("late", "n0 gpu-0 1g.10gb 3", priority=9)
    scene.reconcile(2)
    assert (scene.holds(), scene.evicted()) == ([], [])


@pytest.mark.parametrize(
    "change",
    [
        lambda scene: scene.remove("gang-0"),
        lambda scene: scene.edit("pods", "gang-1", {"spec": {"nodeName": "n2"}}),
        lambda scene: scene.edit("workloads", "gang", {"spec": {"active": False}}),
        lambda scene: scene.edit("nodes", "n0", {"spec": {"unschedulable": True}}),
        lambda scene: scene.settings.update(makeRoom=False),
        lambda scene: scene.settings.update(mode="audit"),
    ],
)
def test_nobody_is_stopped_once_there_is_no_need_or_no_leave(change):
    scene = held()
    change(scene), scene.reconcile(2)
    assert (scene.holds(), scene.evicted()) == ([], [])


@pytest.mark.parametrize("settings", [{"makeRoom": False}, {"mode": "audit"}, {"backend": "das"}])
def test_it_can_be_off(settings):
    scene = gang_behind_two(**settings)
    assert (scene.reconcile(), scene.holds()) == ({}, [])


def test_a_job_that_its_user_stopped_is_not_touched():
    scene = held()
    scene.edit("workloads", "x", {"spec": {"active": False}})
    before = scene.objects["workloads", "x"]
    scene.reconcile(2)
    assert (scene.objects["workloads", "x"], scene.evicted()) == (before, ["y"])


def test_a_victim_that_will_not_end_does_not_hold_the_card_for_ever():
    scene = stopped()
    scene.reconcile(120)
    assert len(scene.holds()) == 2
    scene.reconcile(60), scene.reconcile(10)
    assert scene.holds() == []


def test_nobody_more_is_stopped_for_a_job_that_got_its_places_and_did_not_start():
    scene = stopped()
    scene.remove("x-0"), scene.remove("y-0"), scene.reconcile(1), scene.reconcile(200)
    for pod in ("gang-0", "gang-1"):
        scene.edit("resourceclaims", pod, {"status": None})
    scene.job("next", "n0 gpu-0 1g.10gb 0"), scene.reconcile(10)
    assert scene.holds() == []
    scene.reconcile(600)
    assert scene.holds()


def test_of_two_controllers_with_different_choices_one_stands():
    one, other = Scene(), Scene()
    for scene, first, second in ((one, 10, 90), (other, 90, 10)):
        scene.job("x", "n0 gpu-0 1g.10gb 0", minutes=first), scene.job("y", "n1 gpu-0 1g.10gb 0", minutes=second)
        scene.job("big", "7g.80gb", priority=1), scene.reconcile()
    one.add(*other.holds())
    assert len(one.holds()) == 2
    one.reconcile(1)
    assert (len(one.holds()), one.evicted()) == (1, [])


def test_a_tenant_can_forge_no_hold_and_hide_no_slice_as_one():
    scene = held()
    for hold in scene.holds():
        hold["metadata"]["namespace"] = "a"
    scene.edit("workloads", "gang", {"spec": {"priority": 0}})
    scene.edit("resourceclaims", "x-0", {"metadata": {"labels": {HOLD: "true"}}})
    scene.reconcile(2)
    assert scene.evicted() == []
    assert "Job a/x" in [str(each.holder) for each in scene.snapshot().holdings if not each.is_hold]
