"""The claims by which a Pod gets whole GPUs. Their names are a stored format: docs/reference.md."""

import re
from collections.abc import Collection, Mapping, Sequence

from handlers.backends.claims import PREFIX, claim_name, slice_devices, template_object
from handlers.core.settings import Settings
from handlers.core.template.template import INIT, MAIN, Container
from handlers.gpu.fallback import MOST_ALTERNATIVES, Choice
from handlers.gpu.profile import parse_profile
from handlers.gpu.whole import DEVICE
from handlers.kube.objects import name_of
from handlers.kube.unstructured import Json, content_hash

WHOLE = f"{PREFIX}whole-"
"""Begins the name of each such template."""
WHOLE_CLAIM = claim_name("-")
"""Begins the name of each such entry in a Pod's `resourceClaims`. No container's name begins with a dash."""
_NAME = re.compile(rf"{WHOLE}([1-9][0-9]?)-([-.a-z0-9]+)-[0-9a-z]{{8}}")


def whole_template(count: int, forms: Collection[str], settings: Settings, namespace: str) -> Json:
    """Its name says what it asks for, so that it can be priced, and made again, from that alone."""
    ordered = sorted(forms, key=lambda form: (form != DEVICE, form))[:MOST_ALTERNATIVES]
    alternatives = [_devices(form, count, settings) for form in ordered]
    if len(alternatives) == 1:
        request: Json = {"name": "gpu", "exactly": alternatives[0]}
    else:
        request = {"name": "gpu", "firstAvailable": [{"name": f"alt{i}"} | each for i, each in enumerate(alternatives)]}
    spec = {"devices": {"requests": [request]}}
    return template_object(f"{WHOLE}{count}-{'-'.join(ordered)}-{content_hash(spec, 8)}", namespace, {"spec": spec})


def _devices(form: str, count: int, settings: Settings) -> Json:
    if profile := parse_profile(form):
        return slice_devices(Choice(profile, count), 0, settings)
    # NVIDIA names the class of whole GPUs after the driver.
    return {"deviceClassName": settings.dra.driver, "allocationMode": "ExactCount", "count": count}


def named_whole_template(name: str, settings: Settings, namespace: str) -> Json | None:
    """None for a name that these settings would give to no template."""
    if not (match := _NAME.fullmatch(name)):
        return None
    template = whole_template(int(match[1]), match[2].split("-"), settings, namespace)
    return template if name_of(template) == name else None


def share_out(containers: Sequence[Container], counts: Mapping[str, int]) -> dict[str, dict[str, int]]:
    """For each container, its claims and the GPUs in each. They come to what Kubernetes counts for the Pod.

    A claim is held for as long as the Pod lives, so an init container uses those of the containers that follow it.
    """

    def own(container: Container, count: int) -> dict[str, int]:
        return {claim_name(f"-{count}-{container.name}"): count}

    asking = [container for container in containers if counts.get(container.name)]
    found = {each.name: own(each, counts[each.name]) for each in asking if each.role is MAIN}
    idle = {name: count for claims in found.values() for name, count in claims.items()}
    for container in reversed([each for each in asking if each.role is not MAIN]):
        claims: dict[str, int] = {}
        for name, count in idle.items() if container.role is INIT else ():
            if sum(claims.values()) < counts[container.name]:
                claims[name] = count
        if (lacking := counts[container.name] - sum(claims.values())) > 0:
            claims |= own(container, lacking)
        found[container.name] = claims
        idle |= claims
    return found
