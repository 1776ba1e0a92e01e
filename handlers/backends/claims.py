"""The ResourceClaimTemplates that slicetoll makes. Their content and names are a stored format.

The name `slicetoll-v1-<hash>` has the first 20 hex digits of the SHA-256 of `spec.spec`, as compact JSON with sorted
keys.
"""

import re

from handlers.backends.search import Alternatives, claim_requests
from handlers.core.settings import Settings
from handlers.gpu.fallback import Choice
from handlers.gpu.profile import Profile
from handlers.gpu.request import SliceRequest
from handlers.kube.objects import name_of
from handlers.kube.unstructured import Json, content_hash, items, mapping, text

PREFIX = "slicetoll-"
LABEL = "slicetoll.io/claim-template"
TEMPLATE_NAME = "resourceClaimTemplateName"
_VERSION = "v1"
_LONGEST_LABEL = 63


def claim_template(request: SliceRequest, settings: Settings, namespace: str) -> Json:
    """Named after its content, so that every replica and every cluster makes the same one."""
    return _template(claim_requests(request), request, settings, namespace)


def known_templates(request: SliceRequest, settings: Settings, namespace: str) -> dict[str, Json]:
    """By name, each that a stored Pod may name for this request. Up to 0.3.0, several profiles went by their names."""
    made = [claim_template(request, settings, namespace)]
    if len(request.slices) > 1:
        made.append(_template([(choice,) for choice in sorted(request.choices)], request, settings, namespace))
    return {name_of(each): each for each in made}


def _template(ordered: list[Alternatives], request: SliceRequest, settings: Settings, namespace: str) -> Json:
    memory = request.memory if request.checks_memory else 0
    if request.fallbacks:
        choices = enumerate(ordered[0])
        alternatives = [{"name": f"alt{i}-{_slug(c)}", **slice_devices(c, memory, settings)} for i, c in choices]
        requests: list[Json] = [{"name": "mig", "firstAvailable": alternatives}]
    else:
        requests = [
            {"name": f"mig{i or ''}", "exactly": slice_devices(choice, memory, settings)}
            for i, (choice,) in enumerate(ordered)
        ]
    spec = {"devices": {"requests": requests}}
    return template_object(f"{PREFIX}{_VERSION}-{content_hash(spec, 20)}", namespace, {"spec": spec})


def template_object(name: str, namespace: str, spec: Json) -> Json:
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": name, "namespace": namespace, "labels": {LABEL: _VERSION}},
        "spec": spec,
    }


def _slug(choice: Choice) -> str:
    return re.sub("[.+]", "-", choice.profile.name)


def slice_devices(choice: Choice, memory: int, settings: Settings) -> Json:
    # The driver and the profile have both passed patterns that admit no quote.
    expressions = [f"device.attributes['{settings.dra.driver}'].profile == '{choice.profile.name}'"]
    if memory:
        expressions.append(f"device.capacity['{settings.dra.driver}'].memory.compareTo(quantity('{memory}')) >= 0")
    return {
        "deviceClassName": settings.dra.device_class_name,
        "selectors": [{"cel": {"expression": expression}} for expression in expressions],
        "allocationMode": "ExactCount",  # the API's defaults are spelt out, so that what is stored compares equal
        "count": choice.devices,
    }


def same_content(stored: Json, wanted: Json) -> bool:
    """Whether the fact that is held for a stored template is that of `wanted`."""
    labels = mapping(wanted, "spec", "metadata", "labels")
    devices = {key: value for key, value in mapping(stored, "spec", "devices").items() if value}  # none is `null`
    has_labels = labels.items() <= mapping(stored, "metadata", "labels").items()
    return has_labels and devices == wanted["spec"]["spec"]["devices"]


def probe(settings: Settings, namespace: str) -> Json:
    """A template that only a cluster with DRAPrioritizedList accepts."""
    request = SliceRequest({Profile("2g.10gb", 10): 1}, (Choice(Profile("1g.5gb", 5), 1),))
    return claim_template(request, settings, namespace)


def claim_name(container: str) -> str:
    """Of the entry in a Pod's `resourceClaims` for one container."""
    name = PREFIX + container
    return name if len(name) <= _LONGEST_LABEL else f"{name[: _LONGEST_LABEL - 9]}-{content_hash(container, 8)}"


def templates_by_claim(pod_spec: Json) -> dict[str, str]:
    """The template that each of a Pod's claims names, or "" for a claim that exists already."""
    listed = items(pod_spec, "resourceClaims")
    return {text(claim, "name"): text(claim, TEMPLATE_NAME) for claim in listed} if listed else {}
