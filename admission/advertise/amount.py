"""How many GB of slices a Node can hold, by its ResourceSlices or by NVIDIA's labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from math import ceil

from handlers.gpu.profile import parse_profile
from handlers.kube.quantity import parse_quantity
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, items, mapping, text

COUNT, MEMORY, PRODUCT = "nvidia.com/gpu.count", "nvidia.com/gpu.memory", "nvidia.com/gpu.product"
MIG_CAPABLE = "nvidia.com/mig.capable"
LABELS = (COUNT, MEMORY, PRODUCT, MIG_CAPABLE)

_GIB = 2**30
_SINGLE_STRATEGY = re.compile(r"-MIG-(?:\d+c\.)?\d+g\.(\d+)gb")


class Unknown(Exception):
    """The Node may have GPUs, but what describes them cannot be used. Its status stays as it is."""


@dataclass(frozen=True, slots=True)
class PoolPart:
    """The little that is kept of a ResourceSlice. Both maps go from a card's identity to GB."""

    node: str
    driver: str
    pool: str
    generation: int
    slices_in_pool: int
    whole: Counter[str]
    """Cards that are handed out whole or cut on demand."""
    cut: Counter[str]
    """The total of the slices that are already cut from a card."""


def card_gb(gib: float) -> int:
    """A card's size in the GB of profile names.

    A profile is a number of eighths of the card, rounded to whole GB, and a card reports a little less than it
    is sold as. Rounding each eighth up lets every set of profiles fit that the card can hold.
    """
    return 8 * ceil(gib / 8)


def read_slice(resource_slice: Json) -> PoolPart:
    spec = mapping(resource_slice, "spec")
    driver = text(spec, "driver")
    whole: Counter[str] = Counter()
    cut: Counter[str] = Counter()

    def field(device: Json, section: str, name: str) -> Json:
        return mapping(device, section, name) or mapping(device, section, f"{driver}/{name}")

    for counter_set in items(spec, "sharedCounters"):
        whole[counter_set["name"]] = card_gb(_gib(mapping(counter_set, "counters", "memory")))
    for device in items(spec, "devices"):
        name, parent, uuid = (
            text(field(device, "attributes", key), "string") for key in ("profile", "parentUUID", "uuid")
        )
        profile = parse_profile(name)
        size = profile.gb if profile else _gib(field(device, "capacity", "memory"))
        # Placements overlap: all that draw on one counter set are ways to use the same card.
        counter_set = next((use["counterSet"] for use in items(device, "consumesCounters")), "")
        card = counter_set or parent or uuid or device["name"]
        if (profile or parent) and not counter_set:
            cut[card] += ceil(size)
        else:
            whole[card] = max(whole[card], card_gb(size))
    pool = mapping(spec, "pool")
    return PoolPart(
        text(spec, "nodeName"), driver, pool["name"], pool["generation"], pool["resourceSliceCount"], whole, cut
    )


def from_slices(slices: Iterable[PoolPart]) -> int:
    """The GB in one Node's slices of one driver."""
    pools: dict[str, list[PoolPart]] = defaultdict(list)
    for each in slices:
        pools[each.pool].append(each)
    return sum(_pool_gb(pool) for pool in pools.values())


def from_labels(labels: Mapping[str, str]) -> int:
    """The GB that gpu-feature-discovery's labels describe. Its counts ignore time-slicing replicas."""
    if COUNT not in labels:
        return 0
    product = labels.get(PRODUCT, "")
    if product.endswith("-MIG-INVALID"):
        raise Unknown(f"label {PRODUCT} says that the MIG layout is invalid for the strategy 'single'")
    count = _number(labels, COUNT)
    if count == 0:
        return 0
    if single := _SINGLE_STRATEGY.search(product):  # The labels then count slices, not cards.
        return count * int(single[1])
    if (mib := _number(labels, MEMORY)) == 0:
        raise Unknown(f"label {MEMORY} is 0, though {COUNT} is {count}")
    return count * card_gb(mib / 1024)


def node_gb(labels: Mapping[str, str], slices: Iterable[PoolPart]) -> int:
    """0 for a Node that has no slices to give. Raises Unknown."""
    if labels.get(MIG_CAPABLE) == "false":
        return 0
    return from_slices(slices) or from_labels(labels)


def _pool_gb(pool: list[PoolPart]) -> int:
    newest = max(pool, key=lambda each: each.generation)
    current = [each for each in pool if each.generation == newest.generation]
    if len(current) < newest.slices_in_pool:
        raise Unknown(f"pool {newest.pool} has {len(current)} of its {newest.slices_in_pool} ResourceSlices")
    whole: Counter[str] = Counter()
    cut: Counter[str] = Counter()
    for each in current:
        whole |= each.whole
        cut += each.cut
    return whole.total() + sum(gb for card, gb in cut.items() if card not in whole)


def _gib(capacity: Json) -> float:
    return max(float(parse_quantity(capacity.get("value")) or 0), 0) / _GIB


def _number(labels: Mapping[str, str], key: str) -> int:
    if key not in labels:
        raise Unknown(f"label {key} is missing, though {COUNT} is set")
    if not re.fullmatch(r"[0-9]{1,7}", labels[key]):
        raise Unknown(f"label {key} is {quoted(labels[key])}, not a whole number of at most 7 digits")
    return int(labels[key])
