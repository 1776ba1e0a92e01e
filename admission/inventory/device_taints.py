"""DeviceTaintRules, by which an admin or a health check taints devices that the driver publishes as sound."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from admission.inventory.device_requests import WHOLE_CLASS
from admission.inventory.devices import Device, PoolPart
from admission.inventory.taints import Taint
from handlers import Settings
from handlers.kube.unstructured import Json, dig, items, mapping, text


class TaintRule(NamedTuple):
    """An empty field selects everything."""

    taint: Taint | None
    """None if the rule keeps no Pod off any device."""
    driver: str
    pool: str
    device: str
    device_class: str
    has_expressions: bool
    """Whether it also selects by CEL, as Kubernetes 1.34 allows. Such a rule cannot be followed here."""


def read_rule(rule: Json) -> TaintRule:
    selector, taint = mapping(rule, "spec", "deviceSelector"), Taint.of(mapping(rule, "spec", "taint"))
    has_effect = dig(rule, "spec", "deviceSelector") is not None and taint.effect in ("NoSchedule", "NoExecute")
    driver, pool, device, of_class = (text(selector, key) for key in ("driver", "pool", "device", "deviceClassName"))
    return TaintRule(taint if has_effect else None, driver, pool, device, of_class, bool(items(selector, "selectors")))


def with_taints(parts: Iterable[PoolPart], rules: Iterable[TaintRule], settings: Settings) -> list[PoolPart]:
    """The ResourceSlices as the scheduler sees them, with the rules' taints on their devices."""
    rules = [rule for rule in rules if rule.taint and not rule.has_expressions]
    found = []
    for part in parts:
        if its_rules := [rule for rule in rules if rule.driver in ("", part.driver) and rule.pool in ("", part.pool)]:
            tainted = partial(_tainted, rules=its_rules, settings=settings)
            part = replace(part, devices={card: tuple(map(tainted, each)) for card, each in part.devices.items()})
        found.append(part)
    return found


def _tainted(device: Device, rules: Sequence[TaintRule], settings: Settings) -> Device:
    its_class = settings.dra.device_class_name if device.profile else WHOLE_CLASS
    taints = (rule.taint for rule in rules if rule.device in ("", device.name) and rule.device_class in ("", its_class))
    return device._replace(taint=taint) if not device.taint and (taint := next(taints, None)) else device
