"""Slices that stood idle or were larger than needed, from NVIDIA's dcgm-exporter.

The exporter labels each device with the `namespace` and `pod` that hold it. A scrape by Kubernetes' service discovery
has labels of those names too, so Prometheus renames the exporter's to `exported_...`, unless told to honour them.
Either way, a device that nobody holds ends up with the exporter's own Pod under `pod`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from admission.inventory.products import known_card, plain
from admission.usage.history.period import Period
from admission.usage.history.prometheus import Series
from handlers import Context
from handlers.gpu.cards import Card
from handlers.gpu.models import cost
from handlers.gpu.profile import Profile, parse_profile

IDLE_BELOW = 0.02
"""The share of the time in which the slice's engines were at work."""
_HEADROOM = 1.1
"""A peak can fall between two scrapes."""
_HOLDERS = (("exported_namespace", "exported_pod"), ("pod_namespace", "pod_name"), ("namespace", "pod"))
_LABELS = ", ".join([*(label for pair in _HOLDERS for label in pair), "modelName", "UUID", "GPU_I_ID", "GPU_I_PROFILE"])
_RANDOM = "[bcdfghjklmnpqrstvwxz2456789]"
_SUFFIX = re.compile(rf"(-{_RANDOM}{{6,10}}|-[0-9]+)?-{_RANDOM}{{5}}$|-[0-9]+$")
"""What Kubernetes adds to a workload's name to name its Pods."""


class Waste(Struct, rename="camel"):
    namespace: str
    workload: str
    profile: str
    hours: float
    """Summed over its slices."""
    idle_hours: float | None
    """None where the exporter does not report activity."""
    idle_gb_hours: float
    """What giving the slice back while idle would gain. It is 0 unless it was idle for half the time, and an hour."""
    peak_mib: int
    fits: str | None
    """The smallest profile that would have held the peak, if that is smaller."""
    oversize_gb_hours: float
    """What that would gain."""


class Measured(NamedTuple):
    """For each slice: in how many steps it was held, had its activity reported, and was idle; and its peak in MiB."""

    held: Series
    watched: Series
    idle: Series
    peak: Series


def queries(period: Period) -> tuple[str, ...]:
    """For each field of Measured."""
    used, active = (f"max by ({_LABELS}) ({name})" for name in ("DCGM_FI_DEV_FB_USED", "DCGM_FI_PROF_GR_ENGINE_ACTIVE"))
    counts = (period.over_time("count", each) for each in (used, active, f"{active} < {IDLE_BELOW}"))
    return *counts, f"max by ({_LABELS}) (max_over_time(DCGM_FI_DEV_FB_USED[{period.range}]))"


def wasted(period: Period, measured: Measured, context: Context) -> Iterator[Waste]:
    sums: dict[tuple[str, str, str, str], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for field, series in measured._asdict().items():
        for labels, value in series:
            if holder := _holder(labels):
                its = sums[*holder, labels.get("modelName", ""), labels.get("GPU_I_PROFILE", "")]
                its[field] = max(its[field], value) if field == "peak" else its[field] + value
    for (namespace, workload, model, name), its in sums.items():
        card = known_card(model, context)
        profile = parse_profile(name) if name else max(card.profiles, key=cost) if card else None
        if not profile or not its["held"]:
            continue
        hours, idle = period.hours(its["held"]), period.hours(its["idle"])
        smaller = _smaller(card, profile, its["peak"] * 2**20 * _HEADROOM, context) if card else None
        idle_gain = idle * profile.gb if idle >= max(1, hours / 2) else 0
        size_gain = hours * (profile.gb - smaller.gb) if smaller and hours >= 1 else 0
        if idle_gain or size_gain:
            yield Waste(
                namespace,
                workload,
                profile.name,
                round(hours, 1),
                round(idle, 1) if its["watched"] else None,
                round(idle_gain, 1),
                round(its["peak"]),
                smaller.name if smaller else None,
                round(size_gain, 1),
            )


def names_pods(measured: Measured) -> bool:
    return any(_holder(labels) for labels, _ in measured.held)


def _holder(labels: Mapping[str, str]) -> tuple[str, str] | None:
    namespace, pod = next(((labels.get(n, ""), labels[p]) for n, p in _HOLDERS if p in labels), ("", ""))
    return (namespace, _SUFFIX.sub("", pod)) if pod and "dcgm-exporter" not in pod else None


def _smaller(card: Card, held: Profile, needed: float, context: Context) -> Profile | None:
    large_enough = (each for each in plain(card.profiles) if (card.profiles[each] or 0) >= needed)
    smaller = (each for each in large_enough if each.gb < held.gb and context.is_allowed(each))
    return min(smaller, key=cost, default=None)
