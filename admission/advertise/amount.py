"""How many GB and compute units of slices a Node can hold, by its ResourceSlices or else by NVIDIA's labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import ceil

from handlers.gpu.cards import GIB, Card
from handlers.gpu.compute import compute_resources
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.quantity import parse_quantity
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, items, mapping, text

COUNT, MEMORY, PRODUCT = "nvidia.com/gpu.count", "nvidia.com/gpu.memory", "nvidia.com/gpu.product"
MIG_CAPABLE = "nvidia.com/mig.capable"

GB = "GB"
"""Stands for the quota resource, beside the names of the compute resources."""
Amounts = Counter[str]

_SINGLE_STRATEGY = re.compile(r"-MIG-(?:\d+c\.)?(\d+)g\.(\d+)gb")
_MOST_UNITS = 7  # assumed where nothing says otherwise: too low a number would keep Pods off a card that has room


class Unknown(Exception):
    """The Node may have GPUs, but what describes them cannot be used. Its status stays as it is."""


@dataclass(slots=True)
class PublishedCard:
    """What a driver says of one card."""

    gb: int = 0
    """0 if only its slices are listed."""
    on_demand: set[Profile] = field(default_factory=set)
    cut: list[Profile] = field(default_factory=list)
    """The slices that exist already."""

    def amounts(self, model: Card | None) -> Amounts:
        profiles = {*self.on_demand, *self.cut}
        if model and profiles <= model.profiles.keys():  # a Node has one label, and may have other cards too
            whole = _amounts(model.gb, model.compute)
        else:
            units = (profile.compute for profile in profiles if profile.gb > self.gb * 3 / 4)
            whole = _amounts(self.gb, max(units, default=_MOST_UNITS))
        if self.on_demand:
            return whole
        cut = sum((_amounts(profile.gb, profile.compute) for profile in self.cut), Amounts())
        # An API server without partitionable devices drops the counters, and overlapping placements then look cut.
        return cut & whole if self.gb else cut


@dataclass(frozen=True, slots=True)
class PoolPart:
    """The little that is kept of a ResourceSlice."""

    node: str
    driver: str
    pool: str
    generation: int
    slices_in_pool: int
    cards: Mapping[str, PublishedCard]
    """By counter set, or else by UUID."""


def card_gb(gib: float) -> int:
    """A card's size in the GB of profile names.

    A profile is a number of eighths of the card, rounded to whole GB, and a card reports a little less than it
    is sold as. Rounding each eighth up lets every set of profiles fit that the card can hold.
    """
    return 8 * ceil(gib / 8)


def read_slice(resource_slice: Json) -> PoolPart:
    spec = mapping(resource_slice, "spec")
    driver = text(spec, "driver")
    cards: dict[str, PublishedCard] = defaultdict(PublishedCard)

    def entry(device: Json, section: str, name: str) -> Json:
        return mapping(device, section, name) or mapping(device, section, f"{driver}/{name}")

    for counters in items(spec, "sharedCounters"):
        cards[counters["name"]].gb = card_gb(_gib(mapping(counters, "counters", "memory")))
    for device in items(spec, "devices"):
        name, parent, uuid = (
            text(entry(device, "attributes", key), "string") for key in ("profile", "parentUUID", "uuid")
        )
        profile = parse_profile(name)
        # Placements overlap: all that draw on one counter set are ways to use the same card.
        counter_set = next((use["counterSet"] for use in items(device, "consumesCounters")), "")
        card = cards[counter_set or parent or uuid or device["name"]]
        if profile and counter_set:
            card.on_demand.add(profile)
            card.gb = max(card.gb, card_gb(profile.gb))
        elif profile:
            card.cut.append(profile)
        elif not parent:
            card.gb = max(card.gb, card_gb(_gib(entry(device, "capacity", "memory"))))
    pool = mapping(spec, "pool")
    return PoolPart(text(spec, "nodeName"), driver, pool["name"], pool["generation"], pool["resourceSliceCount"], cards)


def node_amounts(labels: Mapping[str, str], parts: Iterable[PoolPart], model: Card | None = None) -> Amounts:
    """Empty for a Node that has no slices to give. `model` is its card, if the settings list it. Raises Unknown."""
    if labels.get(MIG_CAPABLE) == "false":
        return Amounts()
    # Labels count every card, so they must not overrule a driver that says none can be cut.
    if cards := published_cards(parts):
        return sum((card.amounts(model) for card in cards), Amounts())
    return _from_labels(labels, model)


def published_cards(parts: Iterable[PoolPart]) -> list[PublishedCard]:
    """Those of each pool's newest generation. Raises Unknown."""
    pools: dict[str, list[PoolPart]] = defaultdict(list)
    for part in parts:
        pools[part.pool].append(part)
    return [card for pool in pools.values() for card in _cards(pool)]


def _from_labels(labels: Mapping[str, str], model: Card | None) -> Amounts:
    """gpu-feature-discovery's counts ignore time-slicing replicas."""
    if COUNT not in labels:
        return Amounts()
    product = labels.get(PRODUCT, "")
    if product.endswith("-MIG-INVALID"):
        raise Unknown(f"label {PRODUCT} says that the MIG layout is invalid for the strategy 'single'")
    count = _number(labels, COUNT)
    if count == 0:
        return Amounts()
    if single := _SINGLE_STRATEGY.search(product):  # The labels then count slices, not cards.
        return _amounts(int(single[2]), int(single[1]), count)
    if model:
        return _amounts(model.gb, model.compute, count)
    if (mib := _number(labels, MEMORY)) == 0:
        raise Unknown(f"label {MEMORY} is 0, though {COUNT} is {count}")
    return _amounts(card_gb(mib / 1024), _MOST_UNITS, count)


def _cards(pool: list[PoolPart]) -> Iterable[PublishedCard]:
    newest = max(pool, key=lambda part: part.generation)
    current = [part for part in pool if part.generation == newest.generation]
    if len(current) < newest.slices_in_pool:
        raise Unknown(f"pool {newest.pool} has {len(current)} of its {newest.slices_in_pool} ResourceSlices")
    cards: dict[str, PublishedCard] = defaultdict(PublishedCard)
    for part in current:
        for key, listed in part.cards.items():
            card = cards[key]
            card.gb = max(card.gb, listed.gb)
            card.on_demand |= listed.on_demand
            card.cut += listed.cut
    return cards.values()


def _amounts(gb: int, units: int, count: int = 1) -> Amounts:
    return +Amounts({name: each * count for name, each in {GB: gb, **compute_resources(units)}.items()})


def _gib(capacity: Json) -> float:
    return max(float(parse_quantity(capacity.get("value")) or 0), 0) / GIB


def _number(labels: Mapping[str, str], key: str) -> int:
    if key not in labels:
        raise Unknown(f"label {key} is missing, though {COUNT} is set")
    if not re.fullmatch(r"[0-9]{1,7}", labels[key]):
        raise Unknown(f"label {key} is {quoted(labels[key])}, not a whole number of at most 7 digits")
    return int(labels[key])
