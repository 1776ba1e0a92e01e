"""What a ResourceClaim asks for, where that is a plain choice of profile, so that we can tell which devices will do."""

import re
from functools import lru_cache
from typing import NamedTuple

import orjson

from admission.inventory.devices import Device
from handlers import Settings
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, items, mapping, text

WHOLE_CLASS = "gpu.nvidia.com"
"""The driver's DeviceClass of whole cards."""
_PROFILE = re.compile(r"""device\.attributes\[['"]([^'"]+)['"]\]\.profile *== *['"]([^'"]+)['"]""")
_MEMORY = re.compile(r"device\.capacity\['([^']+)'\]\.memory\.compareTo\(quantity\('([^']+)'\)\) >= 0")
_PLAIN_FIELDS = {"name", "deviceClassName", "selectors", "allocationMode", "count"}


class Alternative(NamedTuple):
    profile: Profile | None
    """None for a whole card."""
    devices: int = 1
    least_bytes: int = 0
    request: str = ""
    """Its name in an allocation."""

    def takes(self, device: Device) -> bool:
        return device.profile == self.profile and device.mib * 2**20 >= self.least_bytes


Requests = tuple[tuple[Alternative, ...], ...]
"""Each request with its alternatives, the best first."""


def read_requests(claim: Json, settings: Settings) -> Requests | None:
    """None if the claim says anything else that bears on its devices."""
    devices = orjson.dumps(mapping(claim, "spec", "devices"))
    return _read(devices, settings.dra.driver, settings.dra.device_class_name)


@lru_cache(maxsize=1024)  # thousands of claims are made from a few templates
def _read(written: bytes, driver: str, slices_class: str) -> Requests | None:
    devices, found = orjson.loads(written), []
    for request in items(devices, "requests"):
        named = {f"{request['name']}/{each['name']}": each for each in items(request, "firstAvailable")}
        named = named or {request["name"]: mapping(request, "exactly")}
        alternatives = [_alternative(name, each, driver, slices_class) for name, each in named.items()]
        if None in alternatives:
            return None
        found.append(tuple(filter(None, alternatives)))
    return None if items(devices, "constraints") else tuple(found)


def _alternative(name: str, asked: Json, driver: str, slices_class: str) -> Alternative | None:
    if asked.keys() - _PLAIN_FIELDS or asked.get("allocationMode") == "All":
        return None
    profile, least = None, 0
    for selector in items(asked, "selectors"):
        expression = text(selector, "cel", "expression").strip()
        if (found := _PROFILE.fullmatch(expression)) and found[1] == driver and not profile:
            if not (profile := parse_profile(found[2])):
                return None
        elif (found := _MEMORY.fullmatch(expression)) and found[1] == driver:
            least = max(least, int(parse_quantity(found[2]) or 0))
        else:
            return None
    if asked.get("deviceClassName") != (slices_class if profile else WHOLE_CLASS):
        return None
    return Alternative(profile, asked.get("count", 1), least, name)
