"""Read-only questions about an object."""

from dataclasses import dataclass, field

from handlers.context import Context
from handlers.core.facts import ResourceFlavor
from handlers.core.refusal import Refused
from handlers.core.request import holding
from handlers.core.request.intent import Intent
from handlers.core.request.models import reachable_models, serving_models
from handlers.core.request.precedence import CHILD, FROM_TEMPLATE, origin_of_new_pod
from handlers.core.request.reading import read_intent
from handlers.core.review.charging import ChargedOn, charged_on, counted_gb, is_charged, is_left_to_pods
from handlers.core.review.queue import Queue
from handlers.core.scope import is_in_scope, is_managed
from handlers.core.template.arithmetic import summed_slices
from handlers.core.template.podsets import Verdict, difference
from handlers.core.template.template import Template
from handlers.gpu.fallback import format_fallbacks
from handlers.gpu.request import SliceRequest
from handlers.kube.objects import controller_of, namespace_of, queue_of
from handlers.kube.quantity import format_bytes
from handlers.kube.unstructured import Json, text


@dataclass(frozen=True, slots=True)
class PodSet:
    name: str
    count: int | None
    """None where the object does not say."""
    slices: dict[str, int]
    """First choices per Pod, by profile. Empty where the request cannot be read."""
    fallbacks: dict[str, str]
    """By container."""
    gb: int
    """The charge per Pod that the object carries: 0 before it is patched. For a request by memory, that of the
    cheapest model."""
    # Left out of == and repr(), which programs written before these fields rely on.
    compute: int = field(default=0, compare=False, repr=False)
    """The most compute units that a Pod's slices can take. A request by memory counts its cheapest slice."""
    models: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """Those of `gpus.models` that can serve a Pod."""
    memory: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    """What was asked for, by container, where slicetoll chose the profile."""


@dataclass(frozen=True, slots=True)
class Comparison:
    verdict: Verdict
    changes: list[str]
    gb: int
    """Added to the charge; negative where quota is freed."""


def pod_sets(obj: Json, context: Context | None = None) -> list[PodSet]:
    """The object's pod sets as it stands. An unknown kind has none."""
    context = context or Context()
    return [_pod_set(template, _intent(obj, template, context), context) for template in _templates(obj, context)]


def compare(old: Json, new: Json, context: Context | None = None) -> Comparison:
    """How the pod sets differ between a stored object and its patched update."""
    context = context or Context()
    change = difference(_templates(old, context), _templates(new, context))
    before, after = (sum(s.gb * (1 if s.count is None else s.count) for s in pod_sets(o, context)) for o in (old, new))
    return Comparison(change.verdict, change.changes, after - before)


def holds_slices(obj: Json, context: Context | None = None) -> bool:
    """Whether a Pod has a slice, or a workload's Pods would get one, in any form."""
    context = context or Context()
    return any(holding.holds_slices(template, context) for template in _templates(obj, context))


def is_queued(obj: Json, context: Context | None = None, namespace: str = "default") -> bool:
    """Whether Kueue manages the object itself, going by our settings. `namespace` is for one that names none."""
    context = context or Context()
    namespace = text(obj, "metadata", "namespace") or namespace
    return is_managed(obj, context.settings) and is_in_scope(namespace, context.settings, context.facts)


def is_uncharged(obj: Json, context: Context | None = None) -> bool:
    """Whether Kueue manages the object, and its Pods can be given slices beyond its charge."""
    context = context or Context()
    kind, settings = context.kinds.of(obj), context.settings
    if not kind or kind.stage not in ("template", "pod") or not is_queued(obj, context):
        return False
    if text(obj, "metadata", "namespace") in settings.exempt_namespaces:
        return False
    if charged_on(kind, obj, context) is ChargedOn.PODS:
        return False
    intents = [_intent(obj, template, context) for template in _templates(obj, context)]
    return not all(i and (is_left_to_pods(kind, i.found) or is_charged(i, context.backend)) for i in intents)


def ruled_out(obj: Json, context: Context, namespace: str = "default") -> dict[str, dict[str, str]]:
    """By pod set, the flavors of the object's queue on whose Nodes its Pods could never start, each with the cause."""
    queue = Queue(context, context.facts, namespace_of(obj) or namespace, queue_of(obj))
    found = {}
    for template in _templates(obj, context):
        if (intent := _intent(obj, template, context)) and intent.requests:
            found[template.name] = queue.ruled_out(template, intent.requests)
    return found


def misfits(obj: Json, flavor: ResourceFlavor, context: Context) -> list[str]:
    """For each pod set with slices, why its Pods could never start on a flavor's Nodes. Empty where they could."""
    queue = Queue(context, None, "", "")
    intents = ((template, _intent(obj, template, context)) for template in _templates(obj, context))
    return [
        queue.cause(flavor, template, intent.requests) for template, intent in intents if intent and intent.requests
    ]


def _templates(obj: Json, context: Context) -> list[Template]:
    kind = context.kinds.of(obj)
    return kind.templates_of(obj) if kind else []


def _intent(obj: Json, template: Template, context: Context) -> Intent | None:
    kind = context.kinds.of(obj)
    stage = kind.stage if kind else ""
    is_derived = stage == "reservation" or context.kinds.of(controller_of(obj)) is not None
    origin = origin_of_new_pod(obj) if stage == "pod" else FROM_TEMPLATE if is_derived else CHILD
    try:
        return read_intent(template, context, origin)
    except Refused:
        return None


def _pod_set(template: Template, intent: Intent | None, context: Context) -> PodSet:
    if not intent:
        return PodSet(template.name, template.count, {}, {}, 0)
    backend, requests = context.backend, intent.requests
    cheapest = {name: SliceRequest(each.slices) if each.memory else each for name, each in requests.items()}
    return PodSet(
        template.name,
        template.count,
        {profile.name: count for profile, count in sorted(summed_slices(requests).items())},
        {name: format_fallbacks(request.fallbacks) for name, request in requests.items() if request.fallbacks},
        counted_gb(intent, backend),
        backend.pod_total(cheapest, lambda profile: profile.compute),
        tuple(serving_models(reachable_models(template, context), [*requests.values()])) if requests else (),
        {name: format_bytes(request.memory) for name, request in requests.items() if request.memory},
    )
