"""A request by memory pays for the slice that it gets, on the model that suits its queue."""

import json
import random
import re

import pytest

from handlers import Context, Settings, is_uncharged, pod_sets
from handlers.gpu.cards import CARDS, GIB
from tests.support.admit import admit, applied, claim_templates, clone, judge, refusal
from tests.support.prices import A100, H100, H200, MEMORY, ByMemory, flavor, models_of, on, team
from tests.support.queues import kueue, strategy
from tests.support.reservation import COMPUTE, PRODUCT, Queued, counted, reserve, spec_of, workload_for
from tests.support.workloads import FALLBACK, MEM, RECORD, child_pod, container, kueue_charge, make, pods_of, template

BOTH = A100, H100
NOTE = "slicetoll.io/models"
each_way = pytest.mark.parametrize("kind", ["Job", "Pod", "StatefulSet"])


def price(workload):
    return counted(workload)[MEM], counted(workload)[COMPUTE]


def given(pod, card):
    """The profile that the scheduler takes for the Pod's claim on an empty card: the first that passes."""
    ((request,),) = (made["spec"]["spec"]["devices"]["requests"] for made in claim_templates(pod))
    sizes = {profile.name: (profile, usable) for profile, usable in CARDS[card].profiles.items()}
    for alternative in request.get("firstAvailable") or [request["exactly"]]:
        name = re.search(r"profile == '(.*?)'", str(alternative))[1]
        least = int(found[1]) if (found := re.search(r"quantity\('(\d+)'\)\) >= 0", str(alternative))) else 0
        if name in sizes and (sizes[name][1] or 0) >= least:
            return sizes[name]
    return None


@pytest.mark.parametrize("old", [card for card in CARDS if any(CARDS[card].profiles.values())])
def test_adding_a_model_changes_neither_the_price_nor_the_slice_on_the_old_one(old):
    rng, sizes = random.Random(old), sorted({usable for usable in CARDS[old].profiles.values() if usable})
    for new in sorted(CARDS.keys() - {old}):
        edges = [usable + 1 for usable in CARDS[new].profiles.values() if usable and usable < sizes[-1]]
        for memory in (*sizes, *sorted(set(edges)), rng.randrange(GIB, sizes[-1])):
            kind = rng.choice(["Job", "Pod", "StatefulSet"])
            alone = ByMemory(memory, [old], kind).reserve_among(*team({old: 1}))
            asked = ByMemory(memory, [new, old], kind)
            beside = asked.reserve_among(*team({new: 1, old: 1}, used={new: 1}))
            assert counted(beside) == counted(alone), (new, memory)
            assert old in models_of(beside)

            pod = asked.owner if kind == "Pod" else admit(child_pod(pods_of(asked.owner)[0]), **on(new, old))
            for card in (old, new):
                if found := given(pod, card):
                    profile, usable = found
                    assert (usable or 0) >= memory, (card, memory)
                    workload = asked.reserve_among(*team({new: 0, old: 0} | {card: 1}))
                    assert card in models_of(workload)
                    assert price(workload) == (profile.gb, profile.compute), (card, memory)
                else:
                    assert max(usable or 0 for usable in CARDS[card].profiles.values()) < memory


@each_way
@pytest.mark.parametrize(
    ("queues", "model"),
    [
        (team({A100: 1, H100: 1}), H100),
        (team({A100: 1, H100: 1}, used={H100: 1}) + team({H100: 4}, name="lender"), A100),
        (team({A100: 1, H100: 1}) + team({H100: 0}, used={H100: 1}, name="borrower"), A100),
        (team({A100: 0, H100: 1}) + team({A100: 1, H100: 0}, used={H100: 1}, name="other"), A100),
        (team({A100: 1, H100: 0}) + team({A100: 0, H100: 1}, used={A100: 1, H100: 1}, name="other"), A100),
        (team({A100: 1, H100: 0}, used={A100: 1}) + team({H100: 1}, used={H100: 1}, name="other"), A100),
        (team({A100: 0, H100: 0}) + team({A100: 1}, used={A100: 1}, name="other"), A100),
        (team({A100: 1, H100: 1}, used={A100: 1, H100: 1}), H100),
        (team({A100: 1, H100: 1}, cpus={A100: 8}), A100),
        (team({A100: 0, H100: 0}) + team({A100: 1}, name="a") + team({H100: 1}, name="far", cohortName="far"), A100),
        ([*team({A100: 1, H100: 1}), flavor(H100, has_nodes=False)], A100),
        ([*team({A100: 1, H100: 1}), flavor(H100, nodeTaints=[{"key": "k", "effect": "NoSchedule"}])], A100),
    ],
    ids=[
        "the cheapest of its own",
        "its own before borrowing",
        "its own that is free before its own that is lent",
        "borrowing before reclaiming",
        "reclaiming before waiting",
        "waiting for its own before waiting to borrow",
        "waiting where there is quota at all",
        "the cheapest when all is full",
        "where it has CPUs",
        "in its own cohort",
        "where there are Nodes",
        "where it tolerates the taints",
    ],
)
def test_the_model_follows_the_quota(kind, queues, model):
    workload = ByMemory("30Gi", BOTH, kind).reserve_among(*queues)
    assert (models_of(workload), price(workload)) == ([model], {H100: (40, 3), A100: (40, 7)}[model])


def test_a_selector_on_a_flavors_other_label_is_heeded():
    flavors = [flavor(card, has_nodes=False, nodeLabels={PRODUCT: card, "zone": card}) for card in BOTH]
    asked = ByMemory("30Gi", BOTH, nodeSelector={"zone": A100})
    assert models_of(asked.reserve_among(*team({A100: 1, H100: 1}), *flavors)) == [A100]


def test_models_of_one_price_are_left_to_kueue():
    cards = A100, "a100-80gb", H100
    workload = ByMemory("30Gi", cards).reserve_among(*team(dict.fromkeys(cards, 1)))
    assert models_of(workload) == ["a100-80gb", H100]


@each_way
@pytest.mark.parametrize(
    "objects",
    [
        [],
        [*team({H100: 1, H200: 1}), flavor(H200, nodeLabels={})],
        [*team({H100: 1, H200: 0}), *team({H200: 1}, name="lender"), flavor(H200, has_nodes=False, nodeLabels={})],
        team({H100: 1, H200: 1}, **strategy("dispatch")),
    ],
    ids=["no queue", "a flavor with no model", "one that it can only borrow", "MultiKueue"],
)
def test_where_it_cannot_be_pinned_it_pays_for_the_dearest(kind, objects):
    dispatch = kueue("AdmissionCheck", "dispatch", controllerName="kueue.x-k8s.io/multikueue")
    workload = ByMemory("9Gi", (H100, H200), kind).reserve_among(*objects, dispatch)
    assert (counted(workload)[MEM], models_of(workload)) == (18, [H100, H200])


@pytest.mark.parametrize("kind", ["Job", "StatefulSet"])
@pytest.mark.parametrize("now", [{"facts": None}, {"gpus": {}, "facts": []}, {"mode": "audit", "facts": []}], ids=str)
def test_the_difference_is_paid_whatever_else_is_known(kind, now):
    asked = ByMemory("9Gi", (H100, H200), kind)
    assert (kueue_charge(pods_of(asked.owner)[0]), counted(asked.reserve(**now))[MEM]) == (10, 18)


def test_an_overhead_in_the_users_template_spares_nothing():
    asked = ByMemory("9Gi", (H100, H200), overhead={MEM: "1"})
    on_h200, earlier = team({H100: 0, H200: 1}), asked.reserve_among(*team({H100: 1}))
    assert counted(asked.reserve_among(*on_h200))[MEM] == 18
    assert counted(reserve(asked.sent, earlier, **asked.among(*on_h200)))[MEM] == 18


def test_a_pod_that_cannot_be_read_pays_for_the_dearest():
    asked = ByMemory("9Gi", (H100, H200), "Pod")
    facts = [*asked.owner.decision.prerequisites, *asked.flavors, *team({H100: 1, H200: 1})]
    assert counted(asked.reserve(facts=facts))[MEM] == 18


@pytest.mark.parametrize("kind", ["Job", "Pod"])
def test_a_users_own_list_still_costs_its_dearest(kind):
    queued = Queued(template("1g.10gb", annotations={FALLBACK: "1g.18gb"}), "queue", kind, **on(H100, H200))
    facts = [queued.owner, *queued.owner.decision.prerequisites, flavor(H100), flavor(H200), *team({H100: 1, H200: 1})]
    assert counted(queued.reserve(facts=facts))[MEM] == 18


@pytest.mark.parametrize(
    ("nodes", "gb"),
    [
        ({}, 5),
        ({"cut": {"1g.5gb": 7}}, 5),
        ({"cut": {"1g.5gb": 3, "1g.10gb": 2}}, 10),
        ({"has_nodes": False}, 10),
    ],
    ids=["on demand", "only the small one is cut", "both are cut", "unknown"],
)
def test_a_larger_alternative_counts_only_where_it_can_be_reached(nodes, gb):
    assert counted(ByMemory("4Gi", BOTH).reserve_among(*team({A100: 1}), flavor(A100, **nodes)))[MEM] == gb


def test_a_claim_template_that_only_looks_like_ours_is_priced_at_its_dearest():
    asked = ByMemory("39.4Gi", (H100, "a100-80gb"), "Pod")
    assert price(asked.reserve_among(*team({H100: 1}))) == (40, 3)
    (forged,) = clone(claim_templates(asked.owner))
    forged["spec"]["spec"]["devices"]["requests"][0]["firstAvailable"][0]["selectors"] += [
        {"cel": {"expression": "false"}}
    ]
    assert price(asked.reserve(facts=[forged, *asked.flavors, *team({H100: 1})])) == (80, 7)


@pytest.mark.parametrize("order", [("4Gi", "18Gi"), ("18Gi", "4Gi")])
def test_the_containers_of_a_pod_are_priced_together(order):
    pod = template({MEMORY: order[0]}, initContainers=[container({MEMORY: order[1]}, "init")])
    queued = Queued(pod, "queue", **on(*BOTH))
    for card, wanted in ((A100, (25, 4)), (H100, (30, 2))):
        assert price(queued.reserve(facts=[*map(flavor, BOTH), *team({A100: 0, H100: 0} | {card: 1})])) == wanted


def test_each_pod_set_leaves_the_next_less_room():
    asked = ByMemory("30Gi", BOTH)
    sent = workload_for(dict.fromkeys("abc", pods_of(asked.owner)[0]), "queue", asked.owner)
    workload = reserve(sent, **asked.among(*team({A100: 1, H100: 1})))
    assert [models_of(workload, index) for index in range(3)] == [[H100], [H100], [A100]]


def test_pod_sets_that_must_share_a_flavor_are_not_pinned():
    asked = ByMemory("30Gi", BOTH)
    asked.sent["spec"]["podSets"][0]["topologyRequest"] = {"podSetGroupName": "group"}
    assert models_of(asked.reserve_among(*team({A100: 1, H100: 1}))) == [A100, H100]


def test_a_job_that_can_start_with_fewer_pods_goes_where_those_fit():
    asked = ByMemory("30Gi", BOTH)
    asked.sent["spec"]["podSets"][0] |= {"count": 4, "minCount": 1}
    assert models_of(asked.reserve_among(*team({A100: 1, H100: 2}, used={H100: 2}))) == [A100]


@each_way
def test_a_waiting_workload_moves_for_a_better_standing_and_for_nothing_less(kind):
    asked, cards = ByMemory("30Gi", BOTH, kind), {A100: 1, H100: 1}
    full, a100_free = team(cards, used=cards), team(cards, used={H100: 1})
    waiting = asked.reserve_among(*full)
    moved = reserve(waiting, waiting, **asked.among(*a100_free))
    assert (models_of(waiting), moved) == ([H100], asked.reserve_among(*a100_free))
    for queues in (full, team(cards)):
        assert judge(moved, moved, **asked.among(*queues)).patch == []


@pytest.mark.parametrize(
    "told",
    [
        {"message": "insufficient quota. Pending the preemption of 1 workload(s)"},
        {"reason": "WaitingForPreemptedWorkloads"},
    ],
)
def test_it_stays_while_kueue_preempts_for_it(told):
    asked, cards = ByMemory("30Gi", BOTH), {A100: 1, H100: 1}
    waiting = asked.reserve_among(*team(cards, used=cards))
    waiting["status"] = {"conditions": [{"type": "QuotaReserved", "status": "False"} | told]}
    assert judge(waiting, waiting, **asked.among(*team(cards, used={H100: 1}))).patch == []


def test_an_elastic_job_grows_in_its_flavor():
    asked = ByMemory("9Gi", (H100, H200))
    asked.sent["metadata"]["annotations"] = {"kueue.x-k8s.io/workload-slice-replacement-for": "default/first"}
    admission = {"podSetAssignments": [{"name": "main", "flavors": {MEM: H200, COMPUTE: H200}}]}
    first = kueue("Workload", "first") | {"status": {"admission": admission}}
    grown = asked.reserve_among(first, *team({H100: 1, H200: 1}, used={H200: 1}))
    assert (models_of(grown), price(grown)) == ([H200], (18, 1))
    assert NOTE not in grown["metadata"]["annotations"]


@pytest.mark.parametrize("note", ["[", '{"clusterQueue":"queue","podSets":[{"name":"main","count":1,"offers":[]}]}'])
def test_a_note_that_cannot_be_read_is_written_anew(note):
    asked, queues = ByMemory("30Gi", BOTH), team({A100: 1, H100: 1})
    wanted = asked.reserve_among(*queues)
    asked.sent["metadata"]["annotations"] = {NOTE: note}
    assert asked.reserve_among(*queues) == wanted


def test_a_template_that_holds_the_dearest_charge_keeps_it_and_its_compute_is_fair():
    how, manifest = on(*BOTH), make("Job", template({MEMORY: "4Gi"}))
    stored = admit(applied(manifest), **how)
    for section in pods_of(stored)[0]["spec"]["containers"][0]["resources"].values():
        section[MEM] = "10"
    assert admit(applied(manifest, stored), stored, **how) == stored == admit(stored, **how)
    sent = workload_for({"main": pods_of(stored)[0]}, "queue")
    workload = reserve(sent, facts=[*map(flavor, BOTH), *team({A100: 0, H100: 1})], **how)
    assert (price(workload), MEM in spec_of(workload)["overhead"]) == ((10, 1), False)


def test_a_waiting_pod_whose_note_names_no_memory_is_priced_anew():
    asked, queues = ByMemory("30Gi", BOTH, "Pod"), team({A100: 1, H100: 1})
    waiting = clone(asked.sent)
    spec_of(waiting)["overhead"] = {MEM: "40", COMPUTE: "7"}
    waiting["metadata"]["annotations"] = {"slicetoll.io/reservation": '{"main":[[["3g.40gb",1],["7g.40gb",1]]]}'}
    assert reserve(waiting, waiting, **asked.among(*queues)) == asked.reserve_among(*queues)


def test_the_commands_show_the_cheapest_model():
    job, context = admit(make("Job", template({MEMORY: "30Gi"})), **on(*BOTH)), Context(Settings(backend="dra"))
    assert [(each.gb, each.compute) for each in pod_sets(job, context)] == [(40, 3)]
    assert not is_uncharged(admit(make("Job", template({MEMORY: "4Gi"})), **on(*BOTH)), context)


def test_a_statefulset_cannot_change_to_a_slice_that_its_workload_does_not_pay_for():
    stored = admit(applied(make("StatefulSet", template({MEMORY: "30Gi"}))), **on(*BOTH))
    wider = make("StatefulSet", template("4g.40gb", annotations={FALLBACK: "7g.40gb"}))
    assert "FreeGrowth" in refusal(applied(wider, stored), stored, **on(*BOTH))


def test_raising_the_memory_that_a_claim_checks_has_the_workload_made_again():
    how = on(H100, "a100-80gb")
    stored = admit(make("RayCluster", template({MEMORY: "39.4Gi"})), **how)
    edited = clone(stored)
    for pod in pods_of(edited):
        record = json.loads(pod["metadata"]["annotations"][RECORD]) | {"memory": {"main": "70Gi"}}
        pod["metadata"]["annotations"][RECORD] = json.dumps(record)
    assert pods_of(admit(edited, stored, **how))[0]["spec"]["containers"] != pods_of(stored)[0]["spec"]["containers"]
