"""The quotas that come of a card's counters, against a search that goes by the published devices alone."""

import random
from collections import Counter
from functools import cache

import pytest

from admission.desired.nodes import for_topology
from admission.inventory.counters import scarce_on
from handlers.core.node_summary import read_summary
from handlers.gpu.compute import compute_resources
from handlers.gpu.profile import parse_profile
from handlers.kube.quantity import parse_quantity
from tests.support.gpu_nodes import device, driver_card, driver_slices, labelled_node, resource_slice
from tests.support.listings import MODELS
from tests.support.site import Site
from tests.support.workloads import MEM


@cache
def fullest(model):
    """The profiles of each set of devices to which none can be added."""
    devices, counter_set = driver_card("n", 0, **MODELS[model])

    def amounts(holder):
        return Counter({name: int(parse_quantity(each["value"])) for name, each in holder["counters"].items()})

    slices = [
        (d["attributes"]["profile"]["string"], amounts(d["consumesCounters"][0])) for d in devices if "mig" in d["name"]
    ]

    def from_device(first, left):
        yield ()
        for index, (profile, takes) in enumerate(slices[first:], first):
            if takes <= left:
                yield from ((profile, *rest) for rest in from_device(index + 1, left - takes))

    every = [Counter(each) for each in {tuple(sorted(each)) for each in from_device(0, amounts(counter_set))}]
    return [one for one in every if not any(one < other for other in every)]


@cache
def fits(model, slices, cards):
    if not slices or not cards:
        return not slices
    rests = {tuple(sorted((Counter(slices) - one).elements())) for one in fullest(model) if slices[-1] in one}
    return any(fits(model, rest, cards - 1) for rest in sorted(rests, key=len))


def site_with(model, cards):
    site = Site()
    site.add(labelled_node("n"), *driver_slices("n", cards, **MODELS[model]))
    site.team("a")
    site.settle()
    return site


def quota_and_counts(site):
    """The team's quota, and what each profile counts of it."""
    ((flavor, quotas),) = site.queues()["a"].quotas.items()
    (card,) = site.target().inventory.flavors[0].models.values()
    counts = {
        p.name: Counter({MEM: p.gb} | compute_resources(p.compute) | {n: s.of(p) for n, s in card.scarce.items()})
        for p in card.profiles
    }
    return Counter({name: quota.nominal for name, quota in quotas.items()}), counts, flavor


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("cards", [1, 2, 3])
def test_the_quotas_fill_up_exactly_when_the_cards_do(model, cards):
    site, rng = site_with(model, cards), random.Random(cards)
    quota, counts, flavor = quota_and_counts(site)
    (summary,) = read_summary(site.flavor(flavor)["metadata"]["annotations"]["slicetoll.io/nodes"])
    for _ in range(40):
        mix, weights = [], [rng.random() ** 3 for _ in counts]
        for profile in rng.choices([*counts], weights, k=4 * cards + 3):
            tried = tuple(sorted([*mix, profile]))
            is_admitted = sum((counts[each] for each in tried), Counter()) <= quota
            assert is_admitted == fits(model, tried, cards), tried
            assert is_admitted == summary.holds([[Counter(map(parse_profile, tried))]]), tried
            mix += [profile] if is_admitted else []


@pytest.mark.parametrize(
    ("model", "cards", "slices"),
    [
        ("b200", 1, {"3g.90gb": 2}),
        ("b200", 2, {"3g.90gb": 2, "4g.90gb": 1}),
        ("h100", 2, {"7g.80gb": 1, "1g.10gb+me": 2}),
        ("h100", 2, {"3g.40gb": 3, "1g.10gb+me": 2}),
        ("a100", 2, {"1g.10gb": 7, "1g.5gb+me": 2}),
        ("h200", 6, {"1g.35gb": 24, "1g.18gb": 1}),
        ("rtx", 2, {"2g.48gb-me": 3, "1g.24gb": 1, "1g.24gb+me.all": 1}),
        ("rtx", 1, {"1g.24gb+me.all": 1, "1g.24gb": 1}),
    ],
)
def test_what_only_the_four_quotas_would_admit(model, cards, slices):
    quota, counts, _ = quota_and_counts(site_with(model, cards))
    used = sum((counts[each] for each in Counter(slices).elements()), Counter())
    assert all(used[name] <= quota[name] for name in (MEM, *compute_resources(1)))
    assert not used <= quota


@pytest.mark.parametrize("cards", [1, 2])
def test_beside_cards_that_are_only_whole_the_slices_fill_up_exactly_when_the_others_do(cards):
    site, rng = site_with("a100", cards), random.Random(cards)
    uncut = [device(f"gpu-{i}", "40Gi", type="gpu", productName=MODELS["a100"]["product"]) for i in (0, 1)]
    site.add(labelled_node("mig-off"), resource_slice(uncut, node="mig-off") | {"metadata": {"name": "mig-off"}})
    site.settle()
    quota, counts, _ = quota_and_counts(site)
    assert (quota[MEM], quota["nvidia.com/gpu"]) == (40 * (cards + 2), cards + 2)
    for _ in range(40):
        mix = []
        for profile in rng.choices([*counts], k=4 * cards + 3):
            tried = tuple(sorted([*mix, profile]))
            used = sum((counts[each] for each in tried), Counter())
            used |= Counter(parse_profile(each).nvidia_resource for each in tried)
            assert (used <= quota) == fits("a100", tried, cards), tried
            mix += [profile] if used <= quota else []


def test_a_fleet_with_more_counters_than_kueue_takes_still_gets_quota_for_every_model():
    site = site_with("a100", 2)
    site.team("b", caps="3g.40gb=1, 1g.99gb=1")
    for name, model in MODELS.items():
        uncut = resource_slice(
            [device("gpu-0", f"{model['gb']}Gi", type="gpu", productName=model["product"])], node=name
        )
        site.add(labelled_node(name), uncut | {"metadata": {"name": name}})
        site.add(labelled_node(f"cut-{name}"), *driver_slices(f"cut-{name}", 2, **model))
    site.settle()
    a, b = (site.queues()[team].quotas for team in "ab")
    assert len(a) == len(b) == len(MODELS)
    assert [len(quotas["nvidia-b200"]) for quotas in (a, b)] == [63, 64]
    assert a["nvidia-b200"][MEM].nominal + b["nvidia-b200"][MEM].nominal == 3 * 183  # six 1g.23gb and a 1g.45gb
    assert b["nvidia-b200"].keys() - a["nvidia-b200"].keys() == {"nvidia.com/mig-1g.99gb"}


def test_a_card_with_too_many_layouts_to_list_is_not_searched_for_ever():
    devices = tuple((parse_profile("1g.1gb"), frozenset([(f"c{index}", 1)])) for index in range(32))
    assert scarce_on(frozenset((f"c{index}", 1) for index in range(32)), devices) is None


def test_the_quotas_stay_while_the_driver_restarts():
    site = site_with("b200", 2)
    before = site.queues()["a"].quotas, dict(site.flavor("nvidia-b200")["metadata"]["annotations"])
    site.remove("resourceslices", "n-")
    site.settle(minutes=1)
    assert (site.queues()["a"].quotas, site.flavor("nvidia-b200")["metadata"]["annotations"]) == before


def test_a_record_from_before_counters_were_read_still_stands_in():
    site = site_with("h100", 2)
    record = '{"cards":{"gpus":[{"count":2,"devices":{"":1,"1g.10gb":7,"1g.10gb+me":7,"7g.80gb":1},"mib":81152,'
    record += '"onDemand":true,"product":"NVIDIA H100 80GB HBM3"}]}}'
    site.edit("nodes", "n", {"metadata": {"annotations": {"slicetoll.io/last-seen": record}}})
    site.remove("resourceslices", "n-")
    assert (site.settle(minutes=1), site.gb(resource="nvidia.com/mig-1g.10gb.me")) == ([160], [2])


def test_the_nodes_of_a_topology_aware_flavor_offer_all_that_its_queues_count():
    site = site_with("b200", 1)
    site.edit("resourceflavors", "nvidia-b200", {"spec": {"topologyName": "hosts"}})
    site.settle()
    snapshot, quota = site.target(), site.queues()["a"].nominal("nvidia-b200")
    scarce = {name: amount for name, amount in quota.items() if "counter" in name or "mig-" in name}
    assert (for_topology(snapshot.inventory.nodes[0], snapshot), scarce["nvidia.com/mig-3g.90gb"]) == (scarce, 1)


@pytest.mark.parametrize("model", ["h100", "h200", "b200"])
def test_each_of_seven_teams_on_one_card_has_the_quota_for_its_smallest_slice(model):
    site = site_with(model, 1)
    for team in "bcdefg":
        site.team(team)
    site.settle()
    _, counts, flavor = quota_and_counts(site)
    smallest = min(counts.values(), key=Counter.total)
    assert [name for name, queue in site.queues().items() if not smallest <= queue.nominal(flavor)] == []


def test_a_team_whose_gb_come_from_two_cards_is_lent_the_counters_to_take_back_a_whole_one():
    site = site_with("h100", 4)
    for team, share in zip("abcdef", "115553", strict=True):
        site.team(team, share)
    assert site.settle(minutes=5)[4] == 80
    _, counts, flavor = quota_and_counts(site)
    before = site.queues()["e"].nominal(flavor)
    assert not counts["7g.80gb"] <= before
    job = site.wait("e", "7g.80gb")
    site.edit("workloads", job, {"status": {"resourceRequests": [{"name": "main", "resources": +counts["7g.80gb"]}]}})
    site.settle()
    assert counts["7g.80gb"] <= site.queues()["e"].nominal(flavor)
    site.end(job)
    site.settle()
    assert site.queues()["e"].nominal(flavor) == before
