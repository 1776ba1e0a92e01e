"""The order of a Pod's claims, and the limit on what they may cost the scheduler."""

import itertools

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from handlers import Settings
from handlers.backends.claims import known_templates
from handlers.backends.search import claim_order, claim_requests, in_best_order, most_steps
from handlers.gpu.fallback import parse_fallbacks
from handlers.gpu.profile import parse_profile
from handlers.gpu.request import SliceRequest
from tests.support.admit import ANY_SEARCH, admit, alternatives, applied, clone, judge, refusal
from tests.support.layouts import SEVEN_UNITS
from tests.support.strategies import quick
from tests.support.workloads import CASES, FALLBACK, child_pod, container, make, pods_of, template

DRA = {"backend": "dra"}
SHAPES = {f"{shape.compute}g.{10 * shape.width}gb": shape for shape in SEVEN_UNITS}
SHAPES["1g.10gb+me"] = SHAPES["1g.10gb"]
MEDIA = "media engines"


def asking(*slices, **fields):
    return template(*(container(each, f"c{index}") for index, each in enumerate(slices)), **fields)


def request(slices, fallbacks=""):
    wanted = {parse_profile(name): count for name, count in slices.items()}
    return SliceRequest(wanted, parse_fallbacks(fallbacks) if fallbacks else ())


def steps_taken(requests, cards):
    """Search as Kubernetes 1.34 does. Each card is the profiles that it has, and the places that are taken."""
    devices = [
        (name, {(index, unit) for unit in (*range(start, start + shape.width), *([MEDIA] if "+" in name else []))})
        for index, (profiles, taken) in enumerate(cards)
        for name, shape in SHAPES.items()
        for start in shape.starts
        if name in profiles and not taken.intersection(range(start, start + shape.width))
    ]
    steps = itertools.count()

    def place(name, count, later, used):
        if not count:
            return not later or any(place(c.profile.name, c.devices, later[1:], used) for c in later[0])
        for profile, units in devices:
            if profile == name and not units & used:
                next(steps)
                if place(name, count - 1, later, used | units):
                    return True
        return False

    ordered = [each for name in claim_order(requests) for each in claim_requests(requests[name])]
    return place("", 0, ordered, set()), next(steps)


names, counts = st.sampled_from(sorted(SHAPES)), st.integers(1, 4)
containers = st.builds(request, st.dictionaries(names, counts, min_size=1, max_size=2)) | st.builds(
    request, st.dictionaries(names, counts, min_size=1, max_size=1), st.builds("{}*{}".format, names, counts)
)
cards = st.tuples(st.just(set(SHAPES)) | st.sets(names), st.sets(st.integers(0, 7)))


@settings(quick, max_examples=150)
@given(asked=st.lists(containers, min_size=1, max_size=3), node=st.lists(cards, min_size=1, max_size=8))
def test_no_node_takes_a_search_that_fails_more_steps_than_we_reckon(asked, node):
    requests = {f"c{index}": each for index, each in enumerate(asked)}
    assume(most_steps(*in_best_order(requests)) <= 4000)
    fits, steps = steps_taken(requests, node)
    assert fits or steps <= most_steps(*in_best_order(requests))


@pytest.mark.parametrize(
    ("asked", "node", "steps"),
    [
        ([{"1g.10gb": 7}], [(SHAPES, {0})], 1956),
        ([{"1g.10gb": 1}] * 7, [(SHAPES, {0})], 1956),
        ([{"1g.10gb+me": 4}], [(SHAPES, set())] * 3, 2373),
        ([{"1g.10gb": 3, "2g.20gb": 2}], [({"2g.20gb"}, set())] * 8, 24 + 24 * 23),
    ],
)
def test_the_worst_node_takes_about_as_many(asked, node, steps):
    requests = {f"c{index}": request(each) for index, each in enumerate(asked)}
    assert steps_taken(requests, node) == (False, steps)
    assert steps <= most_steps(*in_best_order(requests)) <= 6 * steps


@pytest.mark.parametrize(
    ("pod", "order"),
    [
        (asking({"1g.10gb": 3, "7g.80gb": 1}), [[("7g.80gb", 1), ("1g.10gb", 3)]]),
        (asking({"1g.10gb": 1, "2g.20gb": 3}), [[("1g.10gb", 1), ("2g.20gb", 3)]]),
        (asking({"1g.10gb": 1}, {"1g.10gb": 2}, "7g.80gb"), [[("7g.80gb", 1)], [("1g.10gb", 1)], [("1g.10gb", 2)]]),
        (asking({"1g.10gb": 2}, {"1g.10gb": 1, "4g.40gb": 1}), [[("4g.40gb", 1), ("1g.10gb", 1)], [("1g.10gb", 2)]]),
    ],
)
def test_the_slices_that_can_be_placed_in_the_most_ways_go_last(pod, order):
    admitted = admit(make("Pod", pod, queue=None), **DRA)
    assert alternatives(admitted) == order
    named = [claim["resourceClaimTemplateName"] for claim in admitted["spec"]["resourceClaims"]]
    assert named == [made["metadata"]["name"] for made in admitted.decision.prerequisites]


def test_the_claim_of_a_container_that_is_added_after_our_first_pass_takes_its_place_in_the_order():
    pod = clone(admit(make("Pod", asking({"1g.10gb": 3}), queue=None), **DRA))
    pod["spec"]["containers"].append(container("7g.80gb", "added"))
    again = admit(pod, **DRA)
    assert [claim["name"] for claim in again["spec"]["resourceClaims"]] == ["slicetoll-added", "slicetoll-c0"]
    assert judge(again, **DRA).patch == []


@pytest.mark.parametrize(
    "pod",
    [
        asking({"1g.10gb": 7}),
        asking({"7g.80gb": 7}),
        asking(*["1g.10gb"] * 7),
        asking({"1g.10gb": 3, "4g.40gb": 1}),
        asking({"1g.10gb": 2, "2g.20gb": 1, "3g.40gb": 1}),
        asking("1g.10gb", "1g.20gb", "1g.5gb"),
        asking("1g.10gb", "2g.20gb", "3g.40gb", "4g.40gb"),
        asking("7g.80gb", annotations={FALLBACK: "3g.40gb*2, 2g.20gb*3, 1g.10gb*7"}),
    ],
)
def test_what_is_settled_quickly_is_allowed(pod):
    assert judge(make("Job", pod), **DRA).allowed


@pytest.mark.parametrize("queue", ["queue", None])
@pytest.mark.parametrize(
    "pod",
    [
        asking({"1g.10gb": 8}),
        asking(*["1g.10gb"] * 8),
        asking({"7g.80gb": 9}),
        asking({"1g.10gb.me": 5}),
        asking({"1g.10gb": 3, "1g.5gb": 3}),
        asking("7g.80gb", annotations={FALLBACK: "1g.10gb*8"}),
        asking(*[{"1g.10gb": 32}] * 8),
    ],
)
def test_what_would_stall_the_scheduler_is_refused(pod, queue):
    assert refusal(make("Pod", pod, queue=queue), **DRA).endswith("(SlowToPlace)")


def test_all_eight_cards_of_a_node_can_be_asked_for():
    assert admit(make("Pod", asking({"7g.80gb": 8})), **DRA)["spec"]["resourceClaims"]


@pytest.mark.parametrize("kind", CASES)
def test_the_setting_that_a_refusal_names_allows_it_and_das_has_no_limit(kind):
    workload = make(kind, template({"1g.10gb": 8}))
    assert "raise dra.maxSearchSteps from 4000 to 13699 " in refusal(workload, **DRA)
    assert judge(workload, dra={"maxSearchSteps": 13699}, **DRA).allowed
    assert judge(workload, backend="das").allowed


def test_a_workload_that_was_stored_before_the_limit_keeps_its_pods_but_cannot_grow():
    manifest = make("Deployment", template({"1g.10gb": 10}))
    stored = admit(applied(manifest), dra=ANY_SEARCH, chargeDeployments="template", **DRA)
    assert admit(applied(manifest, stored), stored, **DRA) == stored
    assert alternatives(admit(child_pod(pods_of(stored)[0]), **DRA)) == [[("1g.10gb", 10)]]
    assert "SlowToPlace" in refusal(applied(make("Deployment", template({"1g.10gb": 11})), stored), stored, **DRA)


def test_a_pod_keeps_the_template_of_several_profiles_that_0_3_0_gave_it():
    released = "slicetoll-v1-ea7be1fd8792a3fa805d"
    slices = {"1g.10gb": 2, "3g.40gb": 1}
    pod = clone(admit(make("Pod", template(slices), queue=None), **DRA))
    assert pod["spec"]["resourceClaims"][0]["resourceClaimTemplateName"] != released
    pod["spec"]["resourceClaims"][0]["resourceClaimTemplateName"] = released
    copied = judge(pod, **DRA)
    assert copied.patch == []
    assert copied.prerequisites == [known_templates(request(slices), Settings(), "default")[released]]
    assert judge(pod | {"metadata": pod["metadata"] | {"labels": {"a": "b"}}}, pod, **DRA).patch == []
