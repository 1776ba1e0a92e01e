"""Which GPUs a ResourceClaim or its template, ours or a user's, can be given."""

import re
from typing import Any, NamedTuple

from handlers.backends.claims import claim_template, same_content
from handlers.backends.selectors import Selection, all_of, read_selector
from handlers.core.facts import DEVICE_CLASS, Facts
from handlers.core.settings import Settings
from handlers.gpu.request import SliceRequest
from handlers.gpu.whole import DEVICE
from handlers.kube.unstructured import Json, dig, items, text

_MEMORY = re.compile(r"\.memory\.compareTo\(quantity\('([0-9]{1,18})'\)\)")
_SLICE, _PASSED_THROUGH = "mig", "vfio"


class Devices(NamedTuple):
    """One alternative of a request for GPUs."""

    class_name: str
    number: int | None
    """None for all that a Node has. 0 with admin access, which takes nothing from others."""
    selection: Selection

    @property
    def may_be_whole(self) -> bool:
        return self.selection.types is None or not self.selection.types.isdisjoint((DEVICE, _PASSED_THROUGH))


class Claimed(NamedTuple):
    spec: Json
    """A template's."""
    requests: list[list[Devices]]
    """The alternatives of each request for GPUs. Other devices are left out."""

    @property
    def has_alternatives(self) -> bool:
        return any(items(each, "firstAvailable") for each in items(self.spec, "spec", "devices", "requests"))


def read_claimed(spec: Json, settings: Settings, facts: Facts | None) -> Claimed:
    requests = []
    for request in items(spec, "spec", "devices", "requests"):
        alternatives = items(request, "firstAvailable") or [dig(request, "exactly")]
        if found := [devices for each in alternatives if (devices := read_devices(each, settings, facts))]:
            requests.append(found)
    return Claimed(spec, requests)


def read_devices(request: Any, settings: Settings, facts: Facts | None) -> Devices | None:
    """None unless it asks for the GPU driver's devices."""
    name, driver = text(request, "deviceClassName"), settings.dra.driver
    expressions = [text(each, "cel", "expression") for each in items(request, "selectors")]
    kind = {driver: DEVICE, settings.dra.device_class_name: _SLICE}.get(name)
    if kind is None:
        expressions += (facts.get(DEVICE_CLASS, "", name) if facts is not None else None) or ()
        if not any(driver in each for each in expressions):
            return None
    of_class = Selection(frozenset({kind}) if kind else None)
    selection = all_of([of_class, *(read_selector(each, driver) for each in expressions)])
    if kind is None and selection.types == frozenset():
        return None
    count = dig(request, "count")
    number = count if type(count) is int and count > 0 else 1
    if dig(request, "adminAccess"):
        return Devices(name, 0, selection)
    return Devices(name, number if dig(request, "allocationMode") in (None, "ExactCount") else None, selection)


def with_checked_memory(request: SliceRequest, spec: Json, settings: Settings) -> SliceRequest:
    """Add the memory that our own template checks. Another template's selectors could skip a cheap alternative."""
    first = next(iter(items(spec, "spec", "devices", "requests")), None)
    for selector in items(next(iter(items(first, "firstAvailable")), dig(first, "exactly")), "selectors")[1:]:
        if match := _MEMORY.search(text(selector, "cel", "expression")):
            by_memory = SliceRequest.of(request.choices, int(match[1]), checks_memory=True)
            if same_content(spec, claim_template(by_memory, settings, "")):
                return by_memory
    return request
