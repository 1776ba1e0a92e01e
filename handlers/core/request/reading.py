"""Read a template's `Intent`.

1. Each container's resources give its charge, and the slices that it names. A charge is never a request.
2. Our record, or else DAS's annotation, says what the charges stand for. `precedence` settles a conflict.
3. The fallback lists are added, and a profile is chosen for each request by memory that has none yet.
"""

from collections import Counter

from handlers.core.refusal import Reason, Refused
from handlers.core.request.catalog import Catalog
from handlers.core.request.fallbacks import add_fallbacks
from handlers.core.request.intent import Intent
from handlers.core.request.models import OwnModels, choose_profiles
from handlers.core.request.precedence import AS_WRITTEN, NO_UPDATE, Origin, Update
from handlers.core.request.resources import request_in_resources, without_zeros
from handlers.core.request.sources import with_das_annotation, with_record
from handlers.core.template.template import OwnedFields, Template
from handlers.gpu.profile import MOST_SLICES
from handlers.gpu.request import SliceRequest, SliceRequests
from handlers.kube.names import DAS_PROFILES, DAS_SLICE, RECORD
from handlers.kube.quantity import parse_whole
from handlers.kube.unstructured import Json


def read_intent(
    template: Template,
    catalog: Catalog,
    origin: Origin = AS_WRITTEN,
    found: OwnedFields | None = None,
    update: Update = NO_UPDATE,
    own_models: OwnModels = set,
) -> Intent:
    """`found` is what `template.read` gives, if it has been called already. Raises Refused."""
    quota = catalog.settings.quota_resource
    intent = Intent(template, found or template.read(quota), {}, {}, {})
    annotations = update.erased or intent.found.annotations
    for name in update.taken_out:
        intent.in_resources[name] = SliceRequest({})
    _read_resources(intent, quota, origin, DAS_PROFILES in annotations)

    is_open = False
    for name, request in _wanted(intent, annotations, catalog, origin, update).items():
        if request.memory:
            fallbacks = request.fallbacks if catalog.backend.has_fallbacks else ()
            intent.requests[name] = SliceRequest(
                request.slices, fallbacks, request.memory, request.checks_memory, request.wanted
            )
            is_open = is_open or not request.slices
        elif any(request.slices.values()):
            intent.requests[name] = SliceRequest({profile: n for profile, n in request.slices.items() if n})
    if intent.requests:
        _check(intent)
        if catalog.backend.has_fallbacks:
            add_fallbacks(intent, origin)
    if is_open:
        choose_profiles(template, intent.requests, catalog, own_models)
    return intent


def _read_resources(intent: Intent, quota: str, origin: Origin, is_annotated: bool) -> None:
    for container, resources in zip(intent.template.containers, intent.found.resources, strict=True):
        limits, requests = resources
        if not limits and not requests:
            continue
        if origin.is_pod:
            limits, requests = resources = without_zeros(limits), without_zeros(requests)
        names = [name for name in limits | requests if name != quota]
        if (charge := requests.get(quota, limits.get(quota))) and (gb := parse_whole(charge)):
            intent.charged_gb[container.name] = gb
            if origin.record_wins:
                names = _without_defaults(names, is_annotated)
        if names:
            intent.in_resources[container.name] = request_in_resources(container, resources, names)


def _without_defaults(names: list[str], is_annotated: bool) -> list[str]:
    """A charged container that has its devices, or DAS's annotation, has had its own request taken out."""
    devices = [name for name in names if name.startswith(DAS_SLICE)]
    return devices if devices or is_annotated else names


def _wanted(intent: Intent, annotations: Json, catalog: Catalog, origin: Origin, update: Update) -> SliceRequests:
    if RECORD in annotations:
        return with_record(intent, annotations[RECORD], catalog.backend, origin, update)
    if (intent.charged_gb or origin.record_wins) and (carried := intent.template.carried_record()) is not None:
        return with_record(intent, carried, catalog.backend, origin, update)
    if DAS_PROFILES in annotations:
        return with_das_annotation(intent, annotations[DAS_PROFILES], origin, update)
    return intent.in_resources


def _check(intent: Intent) -> None:
    containers = intent.template.containers
    names = Counter(c.name for c in containers) if len(containers) > 1 else None
    for container in containers:
        if (not container.name and "" in intent.requests) or (names and names[container.name] > 1):
            raise Refused(
                Reason.MALFORMED,
                container.cursor.path("name"),
                "is used twice" if container.name else "is missing",
                "give each container a name of its own",
            )
    if sum([request.count for request in intent.requests.values()]) > MOST_SLICES:
        raise Refused(
            Reason.BAD_COUNT,
            intent.template.path(),
            f"asks for more than {MOST_SLICES} slices in one Pod",
            "spread them over more Pods",
        )
