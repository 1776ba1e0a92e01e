"""Shares, floors, ceilings and limits, as an admin edits them."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from admission.diagnosis.checks.capacity import capacity
from admission.diagnosis.checks.shares import shares
from admission.errors import InputError
from admission.inventory.records import QUEUE_RECORD
from admission.inventory.terms import LEND, MAX, MIN, SHARE, parse_terms
from handlers.kube.quotas import Quota
from tests.support.clusters import FOUR
from tests.support.doctor import A100, H100, only, passes
from tests.support.gpu_nodes import resource_slice, whole_gpu
from tests.support.site import Site, busy
from tests.support.workloads import MEM


def idle(cards=6, **teams):
    site = Site()
    site.add_node("n", cards)
    for name, annotations in teams.items():
        site.team(name, **annotations)
    site.settle()
    return site


def quota(site, team, resource=MEM):
    return site.queues()[team].quotas[H100.lower()][resource]


def write(site, team, **fields):
    """Into the quota of GB, as `kubectl edit` would."""
    groups = copy.deepcopy(site.objects["clusterqueues", team]["spec"]["resourceGroups"])
    entry = groups[0]["flavors"][0]["resources"][0]
    entry |= fields
    for key in [key for key, value in fields.items() if value is None]:
        del entry[key]
    site.edit("clusterqueues", team, {"spec": {"resourceGroups": groups}})


@pytest.mark.parametrize("written", [f"2, {H100}=0", f" {H100.lower()} = 0 ,\n2,", "2,NVIDIA H100 80GB HBM3=0.0"])
def test_a_value_by_model_may_be_written_in_any_order_and_spacing(written):
    terms = parse_terms({SHARE: written})
    assert [terms.of(model.lower()).share for model in (A100, H100)] == [2, 0]


@pytest.mark.parametrize(
    ("key", "written", "cause"),
    [
        (SHARE, "1,5", "two numbers for each model"),
        (SHARE, f"{H100}=2", "does not begin with a number"),
        (SHARE, "0", "not a number above 0"),
        (MIN, "80GB", "with no unit"),
        (MAX, "-1", "not a number of GB"),
        (LEND, "=40", "nor MODEL=NUMBER"),
        (MIN, "a=1, A=2", "two numbers for A"),
    ],
)
def test_a_bad_value_is_named(key, written, cause):
    with pytest.raises(InputError, match=f"{key} .*{cause}"):
        parse_terms({SHARE: "1", key: written})


@pytest.mark.parametrize(
    ("a", "b", "gb"),
    [
        ({"min": "400"}, {}, [400, 80]),
        ({"min": "80"}, {}, [240, 240]),
        ({"share": "0", "min": "100"}, {}, [100, 380]),
        ({"max": "80"}, {}, [80, 400]),
        ({"max": "80"}, {"share": f"1, {H100}=0"}, [80, 400]),
        ({"max": "45"}, {"max": "5"}, [45, 0]),
        ({"min": "640"}, {"min": "320"}, [320, 160]),
        ({"min": f"400, {H100}=0", "share": f"5, {H100}=1"}, {"share": "2"}, [160, 320]),
    ],
)
def test_floors_and_ceilings(a, b, gb):
    assert idle(a=a, b=b).gb() == gb


def test_a_ceiling_and_what_is_lent_become_kueues_limits():
    site = idle(a={"max": "320", "lend": "80"}, b={})
    assert [quota(site, "a", name) for name in FOUR[:2]] == [Quota(240, 80, 80), Quota(21, None, 7)]
    assert quota(site, "a", "cpu").lending_limit == 10_667
    site.team("a", max=None, lend=None)
    site.settle()
    assert (quota(site, "a"), site.warnings("EditUndone")) == (Quota(240), [])


def test_doctor_says_when_the_cards_cannot_give_what_is_asked():
    assert passes(shares(idle(a={"min": "400"}, b={}).target()))
    short = only("WARNING", shares(idle(a={"min": "640"}, b={"min": "320"}).target()))
    assert "come to 960 GB and the teams have 480, so a gets 320 of 640 GB and b gets 160 of 320 GB" in short.cause
    site = idle(a={"min": "H100=80"})
    assert "name h100, and the models here are NVIDIA-H100" in only("WARNING", shares(site.target())).cause
    assert site.warnings("UnknownModel")


def test_fifty_teams_on_six_cards_get_slices_or_are_named():
    site = idle(**{f"t{index:02}": {} for index in range(50)})
    assert (
        sorted(zip(site.gb(), site.gb(resource=FOUR[1]), strict=True)) == [(0, 0)] * 8 + [(10, 1)] * 36 + [(20, 1)] * 6
    )
    assert "no slice is left for t42, t43," in only("WARNING", shares(site.target())).cause


def test_quota_comes_in_the_smallest_slice_that_is_allowed():
    site = Site(allowedProfiles=["3g.40gb", "7g.80gb"])
    site.add_node("n", 1)
    for team in "abc":
        site.team(team)
    assert (site.settle(), site.gb(resource=FOUR[1])) == ([40, 40, 0], [4, 3, 0])


@settings(max_examples=25, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(1, 9), st.sampled_from([0, 30, 80, 400]), st.integers(0, 6)), min_size=1, max_size=5
    ),
    st.lists(st.tuples(st.integers(1, 3), st.integers(2, 200)), min_size=2, max_size=3),
)
def test_a_new_node_of_any_shape_lowers_no_quota(teams, nodes):
    site, before = Site(), {}
    for index, (share, floor, more) in enumerate(teams):
        site.team(f"t{index}", str(share), min=str(floor), max=str(floor + 80 * more) if more else None)
    for index, (cards, cpus) in enumerate(nodes):
        site.add_node(f"n{9 - index}", cards, offers={"cpu": str(cpus)})
        site.settle(minutes=2)
        after = {name: queue.nominal(H100.lower()) for name, queue in site.queues().items()}
        is_all_given = sum(site.gb()) == 80 * sum(cards for cards, _ in nodes[: index + 1])
        for name, had in before.items():
            assert (had - after[name]).keys() <= (set() if is_all_given else {"cpu", "memory", "ephemeral-storage"})
        before = after


def test_an_edit_that_would_stop_jobs_waits_until_the_shares_have_been_still_for_a_minute():
    site = busy()
    site.run("c", "7g.80gb", "n2", "n2")
    site.team("a", "34")
    assert site.settle(seconds=1) == [160] * 3
    site.team("b", "33")
    assert site.settle(seconds=50) == [160] * 3
    assert site.settle(seconds=58) == [160] * 3
    site.add_node("n3")
    assert site.settle() == [240, 240, 160]
    assert site.settle(seconds=3) == [320, 310, 10]


def test_an_edit_with_a_typo_in_it_waits_until_that_is_corrected():
    site = busy()
    site.run("c", "7g.80gb", "n2", "n2")
    for team, share in zip("abc", ("34", "33%", "33"), strict=True):
        site.team(team, share)
    assert (site.settle(), site.settle(hours=1)) == ([160] * 3, [160] * 3)


def test_a_node_that_can_be_cut_adds_to_the_gb_of_whole_gpus():
    site = Site(gpus={"chargeWhole": True, "models": {A100: "a100-40gb"}})
    for name in "abc":
        site.add_node(name, product=A100, offers={"nvidia.com/gpu": "2"}, is_published=False)
        whole = resource_slice([whole_gpu(index, "40Gi") for index in (0, 1)], node=name)
        site.add(whole | {"metadata": {"name": f"{name}-whole"}})
        site.team(name)
    site.add_node("h100")
    site.settle()
    assert site.gb(A100) == [80, 80, 80]
    site.add_node("new", 1, A100)
    site.settle()
    assert (site.gb(A100), sum(site.gb(A100, "nvidia.com/mig-7g.40gb"))) == ([120, 80, 80], 1)
    assert passes(capacity(site.target()))


def test_an_edit_that_stops_no_job_shows_at_once():
    site = busy()
    site.team("a", "3"), site.team("b", "2")
    assert site.settle() == [240, 160, 80]


def test_an_edit_waits_if_it_would_let_a_waiting_job_preempt_a_borrower():
    site = busy()
    site.run("b", "7g.80gb", "n2", "n2")
    site.wait("a", "7g.80gb")
    site.team("a", "3"), site.team("b", "2")
    assert (site.settle(), site.settle(seconds=61)) == ([160] * 3, [240, 160, 80])


@pytest.mark.parametrize(("has_record", "gb"), [(True, [60, 50, 50]), (False, [160, 0, 0])])
def test_a_mistyped_share_never_keeps_more_than_the_cards(has_record, gb):
    site = busy()
    for job in site.jobs:
        site.end(job)
    if not has_record:
        site.edit("clusterqueues", "a", {"metadata": {"annotations": {QUEUE_RECORD: None}}})
    site.team("a", "two")
    assert site.settle() == [160] * 3
    site.remove_node("n1"), site.remove_node("n2")
    assert site.settle() == gb
    assert "slicetoll.io/share has 'two'" in site.warnings("BadAnnotation")[0]


def test_limits_that_someone_wrote_outlast_every_change():
    site = idle(a={}, b={})
    write(site, "a", borrowingLimit=40, lendingLimit=200)
    site.settle()
    assert (quota(site, "a"), site.warnings("EditUndone")) == (Quota(240, 40, 200), [])
    site.team("a", "1", max="80")
    site.settle()
    assert quota(site, "a") == Quota(80, 0, 80)
    site.cordon("n")
    assert site.settle() == [0, 0]
    site.cordon("n", False)
    site.team("a", max=None)
    site.settle()
    assert quota(site, "a") == Quota(240, 40, 200)
    write(site, "a", borrowingLimit=None)
    site.settle()
    assert quota(site, "a") == Quota(240, None, 200)


def test_the_limit_of_a_cap_that_was_written_before_there_were_records_goes_with_the_cap():
    site = idle(a={"caps": "1g.10gb+me=1"}, b={})
    site.edit("clusterqueues", "a", {"metadata": {"annotations": {QUEUE_RECORD: None}}})
    site.settle()
    site.team("a", caps=None)
    site.settle()
    assert quota(site, "a", "nvidia.com/mig-1g.10gb.me") == Quota(3)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"nominalQuota": 400}, MIN),
        ({"borrowingLimit": 400}, MAX),
        ({"borrowingLimit": None}, MAX),
        ({"lendingLimit": 99}, LEND),
    ],
)
def test_what_is_undone_gets_a_warning_that_names_the_annotation(fields, named):
    site = idle(a={"max": "320", "lend": "80"}, b={})
    write(site, "a", **fields)
    site.settle()
    (note,) = site.warnings("EditUndone")
    assert (quota(site, "a"), named in note) == (Quota(240, 80, 80), True)


def test_a_queue_is_told_once_to_use_its_own_quota_first_unless_its_manifest_says_otherwise():
    site = Site()
    site.add_node("n")
    site.team("a"), site.team("b")
    applied = '{"spec": {"flavorFungibility": {"whenCanBorrow": "MayStopSearch"}}}'
    site.edit(
        "clusterqueues",
        "b",
        {"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": applied}}},
    )
    site.settle()
    told = [site.objects["clusterqueues", name]["spec"].get("flavorFungibility") for name in "ab"]
    assert told == [{"whenCanBorrow": "TryNextFlavor"}, None]


@pytest.mark.parametrize(
    ("cpu", "wanted", "quotas"), [(1, "1g.10gb", [73, 55]), (1, "7g.80gb", [64, 64]), (100, "1g.10gb", [64, 64])]
)
def test_a_team_under_its_gb_is_lent_the_cpus_that_it_needs_to_reclaim(cpu, wanted, quotas):
    site = Site()
    site.add_node("n0", 1), site.add_node("n1", 1)
    site.team("vision"), site.team("speech")
    site.run("vision", "1g.10gb", "n0", "n1", cpu=36)
    site.run("speech", "1g.10gb", *["n0", "n1"] * 6)
    late = site.wait("vision", wanted, cpu=cpu)
    site.settle()
    assert site.gb(resource="cpu") == [1000 * each for each in quotas]
    site.end(late)
    site.settle(minutes=2)
    assert site.gb(resource="cpu") == [64_000] * 2
