"""The suite's own cards, and our table, against what NVIDIA's DRA driver published. Its files are not kept here."""

import json
import os
from pathlib import Path

import pytest

from handlers.gpu.cards import CARDS
from handlers.kube.quantity import parse_quantity
from tests.support.doctor import target
from tests.support.gpu_nodes import driver_slices, labelled_node
from tests.support.listings import MODELS

FOLDER = os.environ.get("SLICETOLL_DRIVER_SAMPLES")


def published(file):
    return json.loads(Path(FOLDER, f"{file}.json").read_text())["items"]


def as_the_scheduler_sees(resource_slice):
    def amounts(values):
        return {name: parse_quantity(each["value"]) for name, each in values.items()}

    def device(each):
        said = [each["attributes"].get(key) for key in ("type", "profile", "productName")]
        uses = [(use["counterSet"], amounts(use["counters"])) for use in each["consumesCounters"]]
        return each["name"], said, amounts(each["capacity"]), uses

    spec = resource_slice["spec"]
    counter_sets = [(each["name"], amounts(each["counters"])) for each in spec["sharedCounters"] or ()]
    return counter_sets, [device(each) for each in spec["devices"] or ()], spec["pool"]


def read(file):
    (node,) = target(labelled_node("gpu-node"), *published(file), backend="dra").inventory.nodes
    return node


if FOLDER:

    @pytest.mark.parametrize(
        ("file", "model", "cards"),
        [
            ("a100-40gb-x2", "a100", 2),
            ("h100-x2", "h100", 2),
            ("h100-x2-k1.35", "h100", 2),
            ("gh200", "gh200", 1),
            ("b200", "b200", 1),
        ],
    )
    def test_our_cards_are_the_drivers_counter_for_counter_and_in_its_order(file, model, cards):
        ours = driver_slices("gpu-node", cards, split="1.35" in file, **MODELS[model])
        assert sorted(map(as_the_scheduler_sees, ours), key=str) == sorted(
            map(as_the_scheduler_sees, published(file)), key=str
        )

    @pytest.mark.parametrize(
        ("file", "card"),
        [
            ("a100-40gb-x2", "a100-40gb"),
            ("h100-x2", "h100-80gb"),
            ("h100-static-x2", "h100-80gb"),
            ("gh200", "gh200-96gb"),
            ("b200", "b200-180gb"),
        ],
    )
    def test_each_card_is_recognised_and_the_table_promises_no_more_than_it_has(file, card):
        node = read(file)
        assert node.card_setting == card
        assert node.offered.profiles
        assert [p.name for p, size in node.offered.profiles.items() if size < CARDS[card].profiles[p]] == []

    def test_cards_with_mig_off_offer_no_slices():
        node = read("a100-40gb-mig-off-x2")
        assert (len(node.gpus), node.offered, node.amounts) == (2, None, {})
