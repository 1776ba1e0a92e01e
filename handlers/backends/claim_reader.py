"""Which slices a ResourceClaimTemplate, ours or a user's, can be given."""

import re
from typing import Any

from handlers.backends.claims import claim_template, same_content
from handlers.core.settings import Settings
from handlers.gpu.fallback import Choice
from handlers.gpu.profile import parse_profile
from handlers.gpu.request import SliceRequest
from handlers.kube.unstructured import Json, dig, items, text

_SELECTOR = re.compile(r"""\s*device\.attributes\[(['"])(.+?)\1\]\.profile\s*==\s*(['"])([^'"]+)\3\s*""")
_MEMORY = re.compile(r"\.memory\.compareTo\(quantity\('([0-9]{1,18})'\)\)")


def read_requests(template: Json, settings: Settings) -> list[SliceRequest]:
    """From a template's `spec`. Nothing unless every alternative is a plain count of one profile."""
    found = []
    for request in items(template, "spec", "devices", "requests"):
        alternatives = items(request, "firstAvailable") or [dig(request, "exactly")]
        choices = [choice for devices in alternatives if (choice := _read_choice(devices, settings))]
        if len(choices) != len(alternatives):
            return []
        found.append(_with_memory(SliceRequest.of(choices), alternatives[0], template, settings))
    return found


def _with_memory(request: SliceRequest, first: Any, template: Json, settings: Settings) -> SliceRequest:
    """Add the memory that our own template checks. Another template's selectors could skip a cheap alternative."""
    for selector in first["selectors"][1:]:
        if match := _MEMORY.search(text(selector, "cel", "expression")):
            by_memory = SliceRequest.of(request.choices, int(match[1]), checks_memory=True)
            if same_content(template, claim_template(by_memory, settings, "")):
                return by_memory
    return request


def is_ours_to_price(template: Json, settings: Settings) -> bool:
    """Whether we charge a user's own template: only if it has alternatives, since Kueue counts `exactly` itself."""
    has_alternatives = any(items(each, "firstAvailable") for each in items(template, "spec", "devices", "requests"))
    return has_alternatives and bool(read_requests(template, settings))


def _read_choice(devices: Any, settings: Settings) -> Choice | None:
    count = dig(devices, "count") or 1
    if (
        dig(devices, "deviceClassName") != settings.dra.device_class_name
        or dig(devices, "allocationMode") not in (None, "ExactCount")
        or dig(devices, "adminAccess")
        or type(count) is not int
        or count < 0
    ):
        return None
    # A device must pass every selector, so one that pins the profile is enough.
    for selector in items(devices, "selectors"):
        match = _SELECTOR.fullmatch(text(selector, "cel", "expression"))
        if match and match[2] == settings.dra.driver and (profile := parse_profile(match[4])):
            return Choice(profile, count)
    return None
