"""What we say fits on a card is what the real scheduler places there."""

import random
from collections import Counter
from datetime import UTC, datetime

import pytest

from admission.desired.room.board import who_is_in_the_way
from admission.inventory.capacity import take_inventory
from admission.inventory.devices import read_slice
from admission.inventory.holdings import Holder, Holding, allocated_slices, read_claim
from admission.inventory.nodes import read_node
from admission.inventory.room import use_of
from e2e.harness import eventually
from e2e.quota import condition
from handlers import Context, Settings
from tests.support.gpu_nodes import MIG_CLASS, driver_slices, labelled_node
from tests.support.listings import MODELS
from tests.support.workloads import make, template

pytestmark = pytest.mark.local

SEED, CARDS_OF_EACH, ROUNDS = 5, 3, 5
NOBODY = Holder("", "", "")
FIRST = {"b200-0": ["3g.90gb", "3g.90gb", "4g.90gb"], "rtx-0": ["1g.24gb+me.all", "1g.24gb", "2g.48gb-me"]}
"""Mixes for which the places are free, and a counter is not."""


def test_random_mixes_on_each_card(cluster, slicetoll, namespace):
    names = {f"{model}-{number}": model for model in MODELS for number in range(CARDS_OF_EACH)}
    nodes = [labelled_node(name, labels={"card": name}) for name in names]
    slices = [each for name, model in names.items() for each in driver_slices(name, 1, **MODELS[model])]
    context, rng, outcomes = Context(Settings(backend="dra")), random.Random(SEED), Counter()
    inventory = take_inventory(map(read_node, nodes), map(read_slice, slices), context, datetime.now(UTC))

    def in_use():
        claims = [read_claim(each, context) for each in cluster.list("ResourceClaim", namespace)]
        held = allocated_slices(claims, inventory, context).items()
        return use_of(inventory.nodes, [Holding(Holder("", "Pod", uid), each[0].node, each) for uid, each in held])

    def verdicts(number):
        pods = cluster.list("Pod", namespace, labelSelector=f"round={number}")
        assert all(pod["spec"].get("nodeName") or "cannot allocate all claims" in str(pod["status"]) for pod in pods)
        return {pod["spec"]["nodeSelector"]["card"]: pod for pod in pods}

    with cluster.temporary(MIG_CLASS, *nodes, *slices), slicetoll({"backend": "dra", "unqueued": "allow"}):
        for number in range(ROUNDS):
            said = {}
            for use in in_use():
                name, profiles = use.capacity.node.name, sorted(use.capacity.profiles)
                wanted = rng.choices(profiles, [1 / each.gb for each in profiles], k=rng.choice([1, 1, 2]))
                wanted = [
                    each for each in profiles if [each.name] == FIRST.get(name, [])[number : number + 1]
                ] or wanted
                clearing = who_is_in_the_way(wanted, [use], NOBODY)
                said[name] = wanted, bool(clearing) and not clearing.in_the_way
                assert len(wanted) > 1 or said[name][1] == (wanted[0] in use.cards[0].fitting)
                pod = template(Counter(each.name.replace("+", ".") for each in wanted), nodeSelector={"card": name})
                pod = make("Pod", pod, None, f"{name}-{number}")
                pod["metadata"]["labels"] = {"round": str(number)}
                cluster.create(pod, namespace)
            pods = eventually(lambda number=number: verdicts(number), interval=0.2)
            placed = {name: condition(pod, "PodScheduled").get("status") == "True" for name, pod in pods.items()}
            assert {name: (said[name][0], is_placed) for name, is_placed in placed.items()} == said
            outcomes.update(placed.values())
            for name in (name for name, is_placed in placed.items() if not is_placed):
                cluster.delete(pods[name])
    assert min(outcomes[True], outcomes[False]) > len(names)
