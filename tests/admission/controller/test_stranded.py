"""Quota covers what still runs on Nodes and cards that are out of service."""

from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from admission.desired.repairs import HIGHEST_PRIORITY
from admission.diagnosis.checks.capacity import capacity
from admission.inventory.workloads import OWN_PRIORITY, REQUEUED
from handlers.gpu.profile import parse_profile
from tests.support.clusters import FOUR
from tests.support.doctor import A100, H100, passes, thing
from tests.support.gpu_nodes import resource_slice, static_mig
from tests.support.site import Site, busy


def test_a_cordon_of_a_full_node_moves_no_quota_until_its_jobs_end():
    site = busy()
    site.cordon("n0")
    assert site.settle() == [160, 160, 160]
    assert passes(capacity(site.target()))
    site.end(site.jobs[0])
    assert site.settle() == [160, 160, 80]
    site.end(site.jobs[1])
    assert site.settle() == [160, 80, 80]


FILLINGS = [("7g.80gb", 1), ("3g.40gb", 2), ("1g.10gb", 7), ("2g.20gb", 3), ("1g.20gb", 4)]


@settings(max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(FILLINGS), st.booleans()), min_size=2, max_size=4), st.integers(0, 3))
def test_a_cordon_of_a_busy_node_makes_no_team_a_borrower_whatever_the_slices(teams, cordoned):
    site = Site()
    for index, ((profile, count), has_floor) in enumerate(teams):
        site.add_node(f"n{index}", 1)
        site.team(f"t{index}", min="80" if has_floor else None)
        site.run(f"t{index}", profile, *[f"n{index}"] * count)
    site.settle()
    name = f"t{cordoned % len(teams)}"
    site.team(name, min=None)  # its floor would be a claim on the others' cards
    site.settle()
    site.cordon(name.replace("t", "n"))
    site.settle(minutes=2)
    for ((profile, count), _), queue in zip(teams, site.queues().values(), strict=True):
        gb, units = parse_profile(profile).gb, parse_profile(profile).compute
        used = Counter(dict(zip(FOUR, (count * each for each in (gb, units, units // 2, units // 4)), strict=True)))
        assert not used - queue.nominal(H100.lower())


def test_a_floor_keeps_its_compute_beside_stranded_slices_of_another_shape():
    site = Site()
    site.add_node("n0", 1), site.add_node("n1", 1)
    site.team("a", min="80"), site.team("b")
    site.run("b", "1g.10gb", *["n1"] * 4)
    site.cordon("n1")
    site.settle()
    assert [site.gb(resource=name) for name in FOUR] == [[80, 40], [7, 4], [3, 0], [1, 0]]


def test_what_a_hand_written_queue_has_stranded_is_not_taken_from_the_teams():
    site = busy()
    site.team("a", share=None)
    site.cordon("n0")
    assert site.settle() == [160, 160, 160]


def test_a_cordon_of_cards_that_are_cut_beforehand_moves_no_quota():
    site = Site()
    for index, team in enumerate("abc"):
        site.add_node(f"n{index}", is_published=False, product=H100)
        cut = resource_slice([static_mig(0, start, "3g.40gb", "40Gi") for start in (0, 4)], node=f"n{index}")
        site.add(cut | {"metadata": {"name": f"n{index}-cut"}})
        site.team(team)
    job = site.run("a", "3g.40gb", "n0", "n0")
    (assignment,) = site.objects["workloads", job]["status"]["admission"]["podSetAssignments"]
    assignment["resourceUsage"]["nvidia.com/mig-3g.40gb"] = 2
    assignment["flavors"]["nvidia.com/mig-3g.40gb"] = H100.lower()
    site.cordon("n0")
    assert (site.settle(), site.gb(resource="nvidia.com/mig-3g.40gb")) == ([80] * 3, [2] * 3)


def test_a_job_without_gpus_on_a_gpu_node_that_was_opened_to_it_is_not_stranded():
    site = busy()
    site.add_node("cpu", is_published=False, labels={"slicetoll.io/cpu-only": "true"})
    job = site.run("c", "1g.10gb", "n2", model="cpu-only")
    site.settle()
    assert site.spec(job)["priority"] == 7


def test_a_borrower_keeps_all_that_it_has_stranded_even_where_no_node_is_in_service():
    site = Site()
    site.add_node("n")
    site.team("a"), site.team("b", min="80")
    site.run("a", "3g.40gb", "n", "n", "n", cpu=20)
    assert site.settle() == [80, 80]
    site.cordon("n")
    assert site.settle() == [120, 0]
    assert (site.gb(resource=FOUR[1]), site.gb(resource="cpu")) == ([9, 0], [60_000, 0])


def test_a_slice_on_a_card_that_the_driver_has_tainted_is_stranded_too():
    site = busy()
    spec = site.objects["resourceslices", "n0-gpu-0"]["spec"]
    devices = [each | {"taints": [{"key": "gpu.nvidia.com/xid", "effect": "NoSchedule"}]} for each in spec["devices"]]
    site.edit("resourceslices", "n0-gpu-0", {"spec": {"devices": devices}})
    assert sum(site.settle()) == 400
    held = {"driver": spec["driver"], "pool": "n0", "device": devices[0]["name"]}
    status = {"allocation": {"devices": {"results": [held]}}, "reservedFor": [{"uid": f"Pod-{site.jobs[0]}0"}]}
    site.add(thing("resource.k8s.io/v1", "ResourceClaim", "claim", status=status))
    assert site.settle() == [160, 160, 160]
    assert [site.spec(job)["priority"] for job in site.jobs[:2]] == [HIGHEST_PRIORITY, 7]


def test_a_pod_that_has_a_successor_is_not_stranded():
    site = busy()
    site.cordon("n0")
    old = site.objects["pods", f"{site.jobs[0]}0"]
    site.add(old | {"metadata": old["metadata"] | {"name": "next"}, "spec": {"nodeName": "n2"}}, namespace="a")
    assert sum(site.settle()) == 400


def test_a_stranded_workload_is_the_last_that_kueue_would_preempt_and_gets_its_priority_back():
    site = busy()
    site.cordon("n0")
    site.settle()
    assert [site.spec(job)["priority"] for job in site.jobs] == [HIGHEST_PRIORITY] * 2 + [7] * 2
    site.edit("workloads", site.jobs[0], {"status": {"conditions": [{"type": "Evicted", "status": "True"}]}})
    site.edit("workloads", site.jobs[1], {"spec": {"priority": 9}})  # as when its priority class is changed
    site.settle()
    assert [site.spec(job)["priority"] for job in site.jobs[:2]] == [7, HIGHEST_PRIORITY]
    site.cordon("n0", False)
    site.settle()
    assert [site.spec(job)["priority"] for job in site.jobs[:2]] == [7, 9]
    assert OWN_PRIORITY not in str(site.objects)


def test_a_waiting_job_gains_no_right_to_preempt_from_the_end_of_a_stranded_pod():
    site = Site()
    for name in ("n0", "n1", "n2"):
        site.add_node(name)
    site.team("a"), site.team("b")
    site.run("a", "7g.80gb", "n0", "n0")
    site.run("b", "7g.80gb", "n1", "n1", "n2", "n2")
    site.cordon("n0")
    site.settle()
    assert site.settle(minutes=2) == [240, 240]
    site.wait("a", "7g.80gb", pods=3)  # with 240, it would preempt for one card, and find no other two
    assert site.settle() == [160, 320]


@pytest.mark.parametrize(
    ("nodes", "options", "mode", "is_requeued"),
    [
        ([None], {}, "enforce", True),
        ([None], {}, "audit", False),
        ([None], {"is_plain_pod": True}, "enforce", False),
        (["n1", None], {}, "enforce", False),
    ],
)
def test_what_was_admitted_on_quota_that_has_gone_is_requeued_unless_that_loses_work(nodes, options, mode, is_requeued):
    site = busy()
    site.settings["mode"] = mode
    site.cordon("n2")
    job = site.run("c", "7g.80gb", *nodes, **options)
    site.settle()
    assert [name for name in (*site.jobs, job) if site.spec(name).get("active") is False] == [job] * is_requeued
    site.edit("workloads", job, {"status": {"admission": None}})
    site.settle()
    assert site.spec(job).get("active", True)
    assert REQUEUED not in str(site.objects)


@pytest.mark.parametrize(("seconds", "is_active"), [(5, False), (60, None)])
def test_a_job_that_was_placed_in_part_is_requeued_only_if_it_has_just_been_admitted(seconds, is_active):
    site = busy()
    site.remove_node("n2")
    site.add_node("small", 1)
    job = site.run("c", "7g.80gb", "small", None)
    reserved = {"type": "QuotaReserved", "status": "True", "lastTransitionTime": site.now.isoformat()}
    site.edit("workloads", job, {"status": {"conditions": [reserved]}})
    site.settle(seconds=seconds)
    assert site.spec(job).get("active") is is_active


def test_no_more_is_requeued_than_is_over_and_a_borrower_goes_first():
    site = busy()
    borrower, owner = site.run("a", "7g.80gb", None), site.run("c", "7g.80gb", None)
    site.settle()
    assert "active" not in site.spec(borrower)  # the cards have room, so it only waits for the scheduler
    site.remove_node("n2")
    site.add_node("small", 1)
    site.settle()
    assert [site.spec(job).get("active") for job in (borrower, owner)] == [False, None]


def test_a_job_that_its_user_stops_stays_stopped():
    site = busy()
    site.edit("workloads", site.jobs[0], {"metadata": {"annotations": {REQUEUED: "true"}}, "spec": {"active": True}})
    site.settle()
    site.edit("workloads", site.jobs[0], {"spec": {"active": False}, "status": {"admission": None}})
    site.settle()
    assert site.spec(site.jobs[0])["active"] is False


def test_a_job_of_a_model_whose_last_node_has_gone_is_requeued():
    site = busy()
    site.add_node("other", model=A100)
    job = site.run("c", "1g.10gb", None, model=A100)
    site.settle()
    site.remove_node("other")
    site.settle()
    assert (site.gb(A100), site.spec(job)["active"]) == ([0, 0, 0], False)


PROFILES = ("1g.10gb", "1g.20gb", "2g.20gb", "3g.40gb", "4g.40gb", "7g.80gb")
TEAMS = st.lists(st.tuples(st.integers(1, 5), st.sampled_from([0, 0, 40, 80, 160])), min_size=1, max_size=4)
NODES = st.lists(
    st.tuples(st.booleans(), st.lists(st.tuples(st.integers(0, 3), st.sampled_from(PROFILES)), max_size=2)),
    min_size=1,
    max_size=4,
)


@settings(max_examples=40, deadline=None)
@given(TEAMS, NODES)
def test_the_quota_that_kueue_takes_for_free_is_the_room_on_usable_cards(teams, nodes):
    """So it preempts only when those are full, and then never needs a stranded job or a team within its floor."""
    site, free, stranded, used = Site(), Counter(), [Counter() for _ in teams], Counter()
    for index, (share, floor) in enumerate(teams):
        site.team(f"t{index}", str(share), min=str(floor))
    for index, (is_cordoned, jobs) in enumerate(nodes):
        site.add_node(name := f"n{index}")
        site.cordon(name, is_cordoned)
        room = Counter(dict(zip(FOUR, (160, 14, 6, 2), strict=True)))
        for team, profile in jobs:
            site.run(f"t{team % len(teams)}", profile, name)
            gb, units = parse_profile(profile).gb, parse_profile(profile).compute
            takes = Counter(dict(zip(FOUR, (gb, units, units // 2, units // 4), strict=True)))
            room, used = room - takes, used + takes
            stranded[team % len(teams)].update(takes if is_cordoned else {})
        free.update({} if is_cordoned else room)
    gb = site.settle()
    for name in FOUR:
        quotas = site.gb(H100, name)
        assert sum(quotas) - used[name] == free[name]
        assert all(quota >= own[name] for quota, own in zip(quotas, stranded, strict=True))
    floors = [max(floor, own[FOUR[0]]) for (_, floor), own in zip(teams, stranded, strict=True)]
    assert sum(floors) > sum(gb) or all(quota >= floor for quota, floor in zip(gb, floors, strict=True))
