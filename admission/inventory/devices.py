"""The cards that a DRA driver publishes in ResourceSlices.

NVIDIA's driver lists devices, not cards. With DynamicMIG, every placement of every profile is a device, and all that
draw on one counter set are ways to use the same card. Without it, a device is a whole card or a slice that is cut
already, which names its card by UUID. From Kubernetes 1.35 the counter sets are in a ResourceSlice of their own.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from typing import NamedTuple

from admission.inventory.counters import Amounts, scarce_on
from admission.inventory.taints import Taint
from handlers.gpu.profile import Profile, parse_profile
from handlers.gpu.scarcity import Scarce
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, items, mapping, text

_PLACE = re.compile(r"(?:memory-slice-|memorySlice)([0-9]{1,2})")
_GPU_NAME = re.compile(r"gpu-[0-9]+")


class Unknown(Exception):
    """The Node may have GPUs, but what describes them cannot be used."""


class Device(NamedTuple):
    name: str
    profile: Profile | None
    """None for the whole card."""
    product: str
    mib: int
    places: frozenset[int]
    """The card's memory units that it takes, where the driver tells."""
    shares_counters: bool
    taint: Taint | None
    takes: Amounts = frozenset()
    """Of its card's counters."""


@dataclass(frozen=True, slots=True)
class Gpu:
    """One card. Where only labels tell of it, it has no name and no devices."""

    product: str
    mib: int
    """0 if unknown."""
    is_on_demand: bool
    """Whether it is cut as Pods ask. If not, it is whole, or cut already."""
    name: str = ""
    pool: str = ""
    devices: tuple[Device, ...] = ()
    counters: Amounts = frozenset()
    scarce: Scarce | None = None
    """None where no counters tell."""

    @property
    def taint(self) -> Taint | None:
        return next((device.taint for device in self.devices if device.taint), None)

    @property
    def usable(self) -> list[Device]:
        """Placements overlap, so a taint on one of them spoils the card."""
        return [] if self.is_on_demand and self.taint else [device for device in self.devices if not device.taint]

    @property
    def slices(self) -> Counter[Profile]:
        """The usable devices of each profile."""
        return Counter(device.profile for device in self.usable if device.profile)

    @property
    def can_be_whole(self) -> bool:
        """Whether the driver hands it out whole."""
        is_cut = not self.is_on_demand and any(device.profile for device in self.devices)
        return not is_cut and any(not device.profile for device in self.usable)


@dataclass(frozen=True, slots=True)
class PoolPart:
    """The little that is kept of a ResourceSlice."""

    node: str
    driver: str
    pool: str
    generation: int
    slices_in_pool: int
    devices: Mapping[str, tuple[Device, ...]]
    """By card: its counter set, or else its UUID."""
    counters: Mapping[str, Amounts]
    """By counter set."""


_shared = lru_cache(maxsize=4096)(Device)  # Nodes of one model publish equal devices


def read_slice(resource_slice: Json) -> PoolPart:
    spec = mapping(resource_slice, "spec")
    driver, pool = text(spec, "driver"), mapping(spec, "pool")

    def entry(device: Json, section: str, name: str) -> Json:
        return mapping(device, section, name) or mapping(device, section, f"{driver}/{name}")

    devices: dict[str, list[Device]] = defaultdict(list)
    for device in items(spec, "devices"):
        kind, name, product, parent, uuid = (
            text(entry(device, "attributes", key), "string")
            for key in ("type", "profile", "productName", "parentUUID", "uuid")
        )
        if not (profile := parse_profile(name)) and kind != "gpu":
            continue
        use: Json = next(iter(items(device, "consumesCounters")), {})
        counted = mapping(use, "counters") or mapping(device, "capacity")
        taints = (Taint.of(each) for each in items(device, "taints") if each.get("effect") != "None")
        mib = _mib(text(entry(device, "capacity", "memory"), "value"))
        places, taint = _places(*counted), next(taints, None)
        made = _shared(device["name"], profile, product, mib, places, bool(use), taint, _amounts(use))
        devices[use.get("counterSet") or parent or uuid or made.name].append(made)
    return PoolPart(
        text(spec, "nodeName"),
        driver,
        pool["name"],
        pool["generation"],
        pool["resourceSliceCount"],
        {card: tuple(listed) for card, listed in devices.items()},
        {each["name"]: _amounts(each) for each in items(spec, "sharedCounters")},
    )


def published_gpus(parts: Iterable[PoolPart]) -> list[Gpu]:
    """The cards in the newest generation of each pool. Raises Unknown."""
    pools: dict[str, list[PoolPart]] = defaultdict(list)
    for part in parts:
        pools[part.pool].append(part)
    return sorted((gpu for pool in pools.values() for gpu in _gpus(pool)), key=lambda gpu: (len(gpu.name), gpu.name))


def _gpus(pool: list[PoolPart]) -> Iterable[Gpu]:
    newest = max(pool, key=lambda part: part.generation)
    current = [part for part in pool if part.generation == newest.generation]
    if len(current) < newest.slices_in_pool:
        raise Unknown(f"pool {newest.pool} has {len(current)} of its {newest.slices_in_pool} ResourceSlices")
    cards: dict[str, tuple[Device, ...]] = defaultdict(tuple)
    counter_sets: dict[str, Amounts] = {}
    for part in current:
        counter_sets |= part.counters
        for key, devices in part.devices.items():
            cards[key] += devices
    for key, devices in cards.items():
        is_on_demand = any(device.profile and device.shares_counters for device in devices)
        if not is_on_demand and sum(d.profile.compute for d in devices if d.profile and "c." not in d.profile.name) > 7:
            raise Unknown("its slices overlap and have no counters; turn on Kubernetes' gate DRAPartitionableDevices")
        counters = counter_sets.get(key, frozenset())
        mib = max([dict(counters).get("memory", 0) // 2**20, *(device.mib for device in devices if not device.profile)])
        product = max(device.product for device in devices)
        name = found[0] if (found := _GPU_NAME.match(devices[0].name)) else key
        slices = tuple((device.profile, device.takes) for device in devices if device.profile)
        scarce = scarce_on(counters, slices) if counters and is_on_demand else None
        yield Gpu(product, mib, is_on_demand, name, newest.pool, devices, counters, scarce)


def _amounts(holder: Json) -> Amounts:
    """The amounts that a counter set has, or that a device takes of one."""
    return _parse_amounts(*((name, each["value"]) for name, each in mapping(holder, "counters").items()))


@lru_cache(maxsize=1024)
def _parse_amounts(*counters: tuple[str, str]) -> Amounts:
    return frozenset((name, max(ceil(parse_quantity(value) or 0), 0)) for name, value in counters)


@lru_cache(maxsize=256)
def _places(*counters: str) -> frozenset[int]:
    return frozenset(int(found[1]) for name in counters if (found := _PLACE.fullmatch(name)))


@lru_cache(maxsize=256)
def _mib(quantity: str) -> int:
    return max(int(parse_quantity(quantity) or 0), 0) // 2**20
