"""The picture of the cards, and the room on them. e2e/test_explain.py has both from the real scheduler's claims."""

import json
from itertools import combinations, product
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from admission.desired.room.board import who_is_in_the_way
from admission.diagnosis.obstacles import open_to
from admission.inventory.holdings import Claim, allocated_slices, holdings_of
from admission.inventory.pods import Holder, holder_of, read_pod
from admission.inventory.room import use_of
from admission.output.terminal import as_json
from admission.usage.cards import view
from admission.usage.picture import picture
from handlers.gpu.profile import parse_profile
from tests.support.admit import admit
from tests.support.doctor import H100, das_node, stored, target, thing
from tests.support.gpu_nodes import DRIVER, cards_to_cut, driver_slices, labelled_node, resource_slice, static_mig
from tests.support.listings import MODELS
from tests.support.workloads import make, template

NOBODY = Holder("", "", "")


def dra(*nodes, cards=1):
    return target(*(each for n in nodes for each in (labelled_node(n, H100), *driver_slices(n, cards))), backend="dra")


def used(cluster, *slices):
    """Each slice is like "vision/train n gpu-0 3g.40gb 4": its Job, Node, card, profile and first place."""
    pods, claims = [], []
    for number, each in enumerate(slices):
        job, node, card, profile, place = each.split()
        team, name = job.split("/")
        owner = stored(thing("batch/v1", "Job", name), team)
        pods.append(
            stored(thing("v1", "Pod", f"p{number}", spec={"nodeName": node, "resourceClaims": [{}]}), team, owner)
        )
        (gpu,) = (g for n in cluster.inventory.nodes if n.node.name == node for g in n.gpus if g.name == card)
        named = (d for d in gpu.devices if d.profile == parse_profile(profile))
        device = next(d for d in named if min(d.places, default=0) == int(place))
        claims.append(Claim(team, name, (pods[-1]["metadata"]["uid"],), ((DRIVER, node, device.name),)))
    allocated = allocated_slices(claims, cluster.inventory, cluster.context)
    return use_of(
        cluster.inventory.nodes,
        holdings_of([read_pod(pod, cluster.context) for pod in pods], claims, allocated, cluster.inventory),
    )


def drawn(nodes, in_full=False):
    return "".join(line.plain.rstrip() + "\n" for line in picture([*map(view, nodes)], in_full))


def test_the_readme_shows_the_picture_as_it_is_drawn():
    nodes = used(
        dra("h100-0", cards=2),
        "vision/train h100-0 gpu-0 4g.40gb 0",
        "speech/tune h100-0 gpu-0 3g.40gb 4",
        "speech/serve h100-0 gpu-1 1g.10gb 0",
        "speech/serve h100-0 gpu-1 1g.10gb 1",
        "vision/label h100-0 gpu-1 1g.10gb 5",
    )
    assert f"$ slicetoll usage --cards\n{drawn(nodes)}```" in (Path(__file__).parents[3] / "README.md").read_text()
    assert [each.holder.name for each in who_is_in_the_way([parse_profile("3g.40gb")], nodes, NOBODY).in_the_way] == [
        "label"
    ]


def test_many_nodes_get_a_line_each_and_the_idle_share_one():
    nodes = used(
        dra(*(f"n{number:02}" for number in range(12)), cards=2),
        "vision/a n03 gpu-0 7g.80gb 0",
        "speech/b n03 gpu-1 3g.40gb 0",
        "speech/b n07 gpu-1 1g.10gb 0",
    )
    assert drawn(nodes).splitlines()[1:4] == [
        "n03   █▄     3g.40gb     vision 80 GB and speech 40 GB",
        "n07   ·▁     7g.80gb     speech 10 GB",
        f"n00, n01, n02 and 7 more: free, {H100}, fits 7g.80gb",
    ]
    assert drawn(nodes).endswith("12 Nodes, 24 cards: 130 GB held in 3 slices, 21 cards wholly free.\n")


def test_where_cards_and_places_are_not_told_no_room_is_guessed():
    cluster = target(das_node(), das_node("idle"), das_node("off", unschedulable=True))
    pod = stored(admit(make("Pod", template("3g.40gb"))))
    pod["spec"]["nodeName"] = "gpu"
    nodes = use_of(cluster.inventory.nodes, holdings_of([read_pod(pod, cluster.context)], [], {}, cluster.inventory))
    busy, idle, off = json.loads(as_json([*map(view, nodes)]))
    assert (busy["fits"], idle["fits"], off["fits"]) == (None, "7g.80gb", "")
    assert [(each["profile"], each["places"]) for each in busy["onUnknownCards"]] == [("3g.40gb", None)]
    assert "  8 cards  fits ?\n    a  Pod default/test  3g.40gb\n" in drawn(nodes)
    assert who_is_in_the_way([parse_profile("7g.80gb")], nodes, NOBODY) is None

    no_places = used(target(labelled_node("n", H100), cards_to_cut(2), backend="dra"), "a/b n gpu-0 3g.40gb 0")
    assert [card.fits for card in view(no_places[0]).cards] == ["3g.40gb", "7g.80gb"]


def test_a_card_has_no_room_where_the_places_are_free_and_a_counter_is_not():
    def on(model, *slices):
        cluster = target(labelled_node("n"), *driver_slices("n", 1, **MODELS[model]), backend="dra")
        return used(cluster, *(f"t/{job} n gpu-0 {each}" for job, each in zip("abc", slices, strict=False)))

    def ending(wanted, nodes):
        return sorted(each.holder.name for each in who_is_in_the_way([parse_profile(wanted)], nodes, NOBODY).in_the_way)

    b200 = on("b200", "3g.90gb 4")
    assert "fits 2g.45gb" in drawn(b200)
    assert ending("3g.90gb", b200) == ending("4g.90gb", b200) == ["a"]
    rtx = on("rtx", "1g.24gb 0", "1g.24gb-me 1", "1g.24gb+gfx 2")
    assert ending("1g.24gb+me.all", rtx) == ["a", "c"]
    assert "fits 2g.48gb-me" in drawn(on("rtx", "1g.24gb+me.all 0"))


def test_a_card_that_is_cut_already_fits_only_its_free_slices():
    devices = [static_mig(0, 0, "3g.40gb", "40448Mi"), static_mig(0, 4, "2g.20gb", "20096Mi")]
    cluster = target(labelled_node("n", H100), resource_slice(devices), backend="dra")
    assert "  gpu-0  [a 3g.40gb]  fits 2g.20gb\n" in drawn(used(cluster, "a/b n gpu-0 3g.40gb 0"))


def test_a_claim_without_a_pod_keeps_its_place():
    cluster, claims = dra("n"), [Claim("vision", "kept", (), ((DRIVER, "n", "gpu-0"),))]
    held = holdings_of([], claims, allocated_slices(claims, cluster.inventory, cluster.context), cluster.inventory)
    assert "full\n    a  ResourceClaim vision/kept  7g.80gb\n" in drawn(use_of(cluster.inventory.nodes, held))


def test_an_owners_name_stays_text():
    assert "Job a/[red]\\x1b[2J  1g.10gb" in drawn(used(dra("n"), "a/[red]\x1b[2J n gpu-0 1g.10gb 0"))


def test_a_pod_is_held_by_the_workload_that_its_user_made():
    def holder(kind, name, labels):
        return str(holder_of(stored(thing("v1", "Pod", "p", labels=labels), "a", stored(thing("v1", kind, name)))))

    assert holder("ReplicaSet", "web-5d9", {"pod-template-hash": "5d9"}) == "Deployment a/web"
    assert holder("Job", "run-workers-0", {"jobset.sigs.k8s.io/jobset-name": "run"}) == "JobSet a/run"


def test_a_pod_is_offered_room_only_where_it_may_go():
    cluster = target(labelled_node("open"), labelled_node("tainted", taints=["gpu=yes"], labels={"rack": "7"}))

    def names(**spec):
        return [each.node.name for each in open_to({"spec": spec}, cluster.inventory)]

    assert names(tolerations=[{"key": "gpu", "value": "no"}]) == ["open"]
    assert names(tolerations=[{"key": "gpu", "operator": "Exists"}], nodeSelector={"rack": "7"}) == ["tainted"]


TWO_CARDS = dra("n", cards=2)
DEVICES = [(gpu.name, each) for gpu in TWO_CARDS.inventory.nodes[0].gpus for each in gpu.devices if each.profile]


def can_stand_together(devices):
    return not any(
        card == other_card and (one.places & other.places or all("+me" in each.profile.name for each in (one, other)))
        for (card, one), (other_card, other) in combinations(devices, 2)
    )


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(DEVICES), st.sampled_from("abcd")), min_size=6, max_size=16),
    st.lists(st.sampled_from(sorted({device.profile for _, device in DEVICES})), min_size=1, max_size=3),
)
def test_no_fewer_workloads_would_make_room(tried, wanted):
    def fits_without(ended):
        staying = [device for device, job in held if job not in ended]
        free = [[d for d in DEVICES if d[1].profile == p and can_stand_together([d, *staying])] for p in wanted]
        return any(map(can_stand_together, product(*free)))

    held = []
    for device, job in tried:
        held += [(device, job)] * can_stand_together([device, *(each for each, _ in held)])
    nodes = used(TWO_CARDS, *(f"t/{job} n {card} {d.profile.name} {min(d.places)}" for (card, d), job in held))
    fewest = next((n for n in range(4) if any(map(fits_without, combinations("abc", n)))), None)
    if room := who_is_in_the_way(wanted, nodes, staying=Holder("t", "Job", "d")):
        ended = {each.holder.name for each in room.in_the_way}
        assert (len(ended), fits_without(ended), room.is_fewest) == (fewest, True, True)
    else:
        assert fewest is None


def test_a_card_that_is_full_with_a_place_left_says_how():
    slices = [f"vision/a n gpu-0 1g.10gb {place}" for place in range(7)]
    assert "Each · is a free place" in drawn(used(dra("n"), *slices))
    assert "Each · is a free place" not in drawn(used(dra("n"), *slices[:6]))
