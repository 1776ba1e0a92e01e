"""Who is stopped for a Pod that finds no place."""

import pytest

from admission.desired.room.choice import choose
from admission.desired.room.waiters import without_a_place
from admission.inventory.clearings import MOVABLE, STOPPED, stop_key
from tests.support.doctor import thing
from tests.support.scene import Scene

WHOLE, MOVED, PREEMPTED = "7g.80gb", True, False


def scattered(first=(), second=(), waiter=(), scene=None):
    """A small slice on each of two cards, and a job that waits for a whole one."""
    scene = scene or Scene()
    scene.job("x", "n0 gpu-0 1g.10gb 0", **dict(first))
    scene.job("y", "n1 gpu-0 2g.20gb 0", **dict(second))
    scene.job("big", WHOLE, **dict(waiter))
    return scene


@pytest.mark.parametrize(
    ("first", "second", "waiter", "stopped"),
    [
        ({}, {}, {}, None),
        ({}, {}, {"priority": 1}, {"x": PREEMPTED}),
        ({"priority": 1}, {}, {"priority": 1}, {"y": PREEMPTED}),
        ({}, {"is_movable": True}, {"priority": 1}, {"y": MOVED}),
        ({"is_movable": True, "priority": 9}, {"is_movable": True}, {}, {"x": MOVED}),
        ({"is_movable": True, "nodeSelector": {"name": "n0"}}, {}, {}, None),
        ({"is_movable": True, "nodeSelector": {"name": "n0"}}, {}, {"priority": 1}, {"x": PREEMPTED}),
        ({"is_movable": True, "volumes": [{"persistentVolumeClaim": {}}]}, {}, {}, None),
        ({"is_movable": True, "cpu": 10}, {"cpu": 60}, {}, None),
        ({"is_movable": True, "is_plain": True}, {}, {}, None),
        ({}, {}, {"priority": 1, "nodeSelector": {"name": "n1"}}, {"y": PREEMPTED}),
        ({"cpu": 60}, {}, {"priority": 1, "cpu": 60}, {"x": PREEMPTED}),
        ({}, {}, {"priority": 1, "cpu": 65}, None),
        ({}, {}, {"priority": 1, "volumes": [{"persistentVolumeClaim": {}}]}, {"x": PREEMPTED}),
    ],
)
def test_moves_come_first_then_the_queues_policy_and_nobody_else(first, second, waiter, stopped):
    assert scattered(first, second, waiter).choice() == stopped


@pytest.mark.parametrize("plural", ["workloads", "jobs", "pods"])
def test_the_mark_counts_on_the_job_its_workload_or_its_pods(plural):
    scene = scattered()
    scene.edit(plural, "x-0" if plural == "pods" else "x", {"metadata": {"annotations": {MOVABLE: "true"}}})
    assert scene.choice() == {"x": MOVED}


@pytest.mark.parametrize(
    ("message", "more"),
    [("2 Insufficient cpu", {}), ("1 cannot allocate all claims, 1 volume conflict", {"volumes": [{"ephemeral": {}}]})],
)
def test_nobody_is_stopped_for_a_pod_that_lacks_more_than_a_place(message, more):
    scene = scattered(waiter={"priority": 1} | more)
    scene.objects["pods", "big-0"]["status"]["conditions"][0]["message"] = message
    assert scene.choice() is None


def test_a_node_must_suit_it():
    scene = scattered(waiter={"priority": 1})
    scene.edit("nodes", "n0", {"spec": {"taints": [{"key": "theirs", "effect": "NoSchedule"}]}})
    assert scene.choice() == {"y": PREEMPTED}
    scene.add(
        thing(
            "v1", "Pod", "hog", "b", spec={"nodeName": "n1", "containers": [{"resources": {"requests": {"cpu": 64}}}]}
        )
    )
    assert scene.choice() is None


@pytest.mark.parametrize(("allowed", "stopped"), [(0, None), (1, {"x": MOVED})])
def test_a_move_is_within_its_disruption_budget(allowed, stopped):
    scene = scattered({"is_movable": True})
    spec, status = {"selector": {"matchLabels": {"app": "x"}}}, {"disruptionsAllowed": allowed}
    scene.add(thing("policy/v1", "PodDisruptionBudget", "it", "a", spec=spec, status=status))
    assert scene.choice() == stopped


@pytest.mark.parametrize(
    ("mine", "theirs", "floor", "policy", "stopped"),
    [
        (80, 20, None, "Any", {"x": PREEMPTED}),
        (80, 30, None, "Any", None),  # they borrow nothing
        (70, 20, None, "Any", None),  # it borrows itself
        (80, 20, 20, "Any", {"x": PREEMPTED}),
        (80, 20, 25, "Any", None),
        (80, 20, None, "Never", None),
        (80, 20, None, "LowerPriority", None),
    ],
)
def test_it_reclaims_from_a_borrower_while_within_its_own_quota_and_above_their_floor(
    mine, theirs, floor, policy, stopped
):
    scene = Scene()
    scene.team("a", mine, preemption={"reclaimWithinCohort": policy}), scene.team("b", theirs, floor)
    assert scattered({"team": "b"}, {"team": "b"}, scene=scene).choice() == stopped


def test_a_borrower_gives_up_no_more_than_it_has_borrowed():
    scene = Scene(nodes=1)
    scene.team("b", 10)
    scene.job("x", "n0 gpu-0 1g.10gb 0", team="b"), scene.job("y", "n0 gpu-0 1g.10gb 1", team="b")
    scene.job("big", WHOLE)
    assert scene.choice() is None
    scene.team("b", 5)
    assert scene.choice() == {"x": PREEMPTED, "y": PREEMPTED}


def test_all_of_a_gang_counts_as_lost():
    scene = Scene(nodes=3)
    scene.job("gang", "n0 gpu-0 1g.10gb 0", "n2 gpu-0 3g.40gb 0"), scene.job("y", "n1 gpu-0 2g.20gb 0")
    scene.job("big", WHOLE, priority=1)
    assert scene.choice() == {"y": PREEMPTED}


def test_of_equal_jobs_the_one_that_has_done_least_is_stopped():
    scene = Scene()
    scene.job("old", "n0 gpu-0 1g.10gb 0", minutes=90), scene.job("new", "n1 gpu-0 1g.10gb 0", minutes=20)
    scene.job("big", WHOLE, priority=1)
    assert scene.choice() == {"new": PREEMPTED}


def test_a_gang_gets_places_for_all_its_pods_or_for_none():
    scene = Scene()
    scene.job("x", "n0 gpu-0 1g.10gb 0"), scene.job("y", "n1 gpu-0 1g.10gb 0", priority=5)
    scene.job("gang", WHOLE, WHOLE, priority=1)
    assert scene.choice() is None
    scene.edit("workloads", "gang", {"spec": {"priority": 6}})
    assert scene.choice() == {"x": PREEMPTED, "y": PREEMPTED}


def test_a_fallback_is_taken_where_it_loses_less_and_several_slices_go_to_one_node():
    scene = Scene(nodes=1)
    scene.job("x", "n0 gpu-0 3g.40gb 0"), scene.job("y", "n0 gpu-0 1g.10gb 4")
    scene.job("big", "4g.40gb|3g.40gb", priority=1)
    snapshot = scene.snapshot()
    ((place,),) = (hold.places for hold in choose(snapshot, without_a_place(snapshot)[0]))
    assert (scene.choice(), place.request) == ({"y": PREEMPTED}, "mig/alt1")
    scene.job("big", "3g.40gb*2", priority=1)
    assert scene.choice() == {"x": PREEMPTED, "y": PREEMPTED}


@pytest.mark.parametrize(("minutes", "stopped"), [(9, {"y": PREEMPTED}), (11, {"x": PREEMPTED})])
@pytest.mark.parametrize("by", ["us", "kueue"])
def test_nobody_is_stopped_twice_in_ten_minutes(minutes, stopped, by):
    scene = scattered(waiter={"priority": 1})
    time = scene.ago(minutes=minutes)
    if by == "us":
        scene.edit("nodes", "n1", {"metadata": {"annotations": {STOPPED: f'{{"{stop_key("Job a/x")}": "{time}"}}'}}})
    else:
        evicted = {"type": "Evicted", "status": "False", "lastTransitionTime": time}
        scene.objects["workloads", "x"]["status"]["conditions"].append(evicted)
    assert scene.choice() == stopped


@pytest.mark.parametrize(("overdue_by", "stopped"), [(-5, {}), (61, {"x": PREEMPTED})])
def test_a_pod_on_its_way_out_is_waited_for_unless_it_will_not_end(overdue_by, stopped):
    scene = scattered(waiter={"priority": 1})
    scene.terminate("y-0", overdue_by)
    assert scene.choice() == stopped


def test_the_highest_priority_goes_first():
    scene = scattered(waiter={"priority": 1})
    scene.job("bigger", WHOLE, priority=2)
    assert [each.key[1] for each in without_a_place(scene.snapshot())] == ["bigger", "big"]
