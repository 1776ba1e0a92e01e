"""The ResourceClaimTemplates that slicetoll makes. Their content and names are a stored format: docs/reference.md."""

import re

from handlers.core.settings import Settings
from handlers.gpu.fallback import Choice
from handlers.gpu.profile import Profile
from handlers.gpu.request import SliceRequest
from handlers.kube.unstructured import Json, content_hash

PREFIX = "slicetoll-"
LABEL = "slicetoll.io/claim-template"
_VERSION = "v1"
_LONGEST_LABEL = 63


def claim_template(request: SliceRequest, settings: Settings, namespace: str) -> Json:
    """Named after its content, so that every replica and every cluster makes the same one."""
    first = [Choice(profile, count) for profile, count in sorted(request.slices.items())]
    if request.fallbacks:
        choices = enumerate([*first, *request.fallbacks])
        alternatives = [{"name": f"alt{i}-{_slug(c)}", **_devices(c, settings)} for i, c in choices]
        requests: list[Json] = [{"name": "mig", "firstAvailable": alternatives}]
    else:
        requests = [{"name": f"mig{i or ''}", "exactly": _devices(c, settings)} for i, c in enumerate(first)]
    spec = {"devices": {"requests": requests}}
    name = f"{PREFIX}{_VERSION}-{content_hash(spec, 20)}"
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": name, "namespace": namespace, "labels": {LABEL: _VERSION}},
        "spec": {"spec": spec},
    }


def _slug(choice: Choice) -> str:
    return re.sub("[.+]", "-", choice.profile.name)


def _devices(choice: Choice, settings: Settings) -> Json:
    # The driver and the profile have both passed patterns that admit no quote.
    expression = f"device.attributes['{settings.dra.driver}'].profile == '{choice.profile.name}'"
    return {
        "deviceClassName": settings.dra.device_class_name,
        "selectors": [{"cel": {"expression": expression}}],
        "allocationMode": "ExactCount",  # the API's defaults are spelt out, so that what is stored compares equal
        "count": choice.devices,
    }


def same_content(stored: Json, wanted: Json) -> bool:
    """Whether the fact that is held for a stored template is that of `wanted`."""
    return bool(stored == wanted["spec"]["spec"])


def probe(settings: Settings, namespace: str) -> Json:
    """A template that only a cluster with DRAPrioritizedList accepts."""
    request = SliceRequest({Profile("2g.10gb", 10): 1}, (Choice(Profile("1g.5gb", 5), 1),))
    return claim_template(request, settings, namespace)


def pod_claim(container: str, template: Json) -> Json:
    """The entry in a Pod's `resourceClaims` for one container."""
    name = PREFIX + container
    if len(name) > _LONGEST_LABEL:
        name = f"{name[: _LONGEST_LABEL - 9]}-{content_hash(container, 8)}"
    return {"name": name, "resourceClaimTemplateName": template["metadata"]["name"]}
