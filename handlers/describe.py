"""Read-only questions about an object."""

from dataclasses import dataclass

from handlers.backends.claims import has_claim
from handlers.context import Context
from handlers.core.intent import DERIVED, Intent, read_intent
from handlers.core.podsets import Verdict, difference
from handlers.core.refusal import Refused
from handlers.core.review import is_managed
from handlers.core.slice_request import pod_gb, pod_slices
from handlers.core.template import Template
from handlers.gpu.fallback import format_fallbacks
from handlers.kube.unstructured import Json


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
    """The charge per Pod that the object carries: 0 before it is patched."""


@dataclass(frozen=True, slots=True)
class Comparison:
    verdict: Verdict
    changes: list[str]
    gb: int
    """Added to the charge; negative where quota is freed."""


def pod_sets(obj: Json, context: Context | None = None) -> list[PodSet]:
    """The object's pod sets as it stands. An unknown kind has none."""
    context = context or Context()
    return [_pod_set(template, context) for template in _templates(obj, context)]


def compare(old: Json, new: Json, context: Context | None = None) -> Comparison:
    """How the pod sets differ between a stored object and its patched update."""
    context = context or Context()
    change = difference(_templates(old, context), _templates(new, context))
    before, after = (sum(s.gb * (1 if s.count is None else s.count) for s in pod_sets(o, context)) for o in (old, new))
    return Comparison(change.verdict, change.changes, after - before)


def is_uncharged(obj: Json, context: Context | None = None) -> bool:
    """Whether Kueue manages the object, and its Pods can be given slices beyond its charge."""
    context = context or Context()
    kind = context.kinds.of(obj)
    if not kind or kind.stage == "reservation" or not is_managed(obj, context.settings):
        return False
    for template in _templates(obj, context):
        intent = _intent(template, context)
        if intent is None:
            return True
        if kind.stage == "pod":  # it may hold its slices as devices or claims
            if intent.plain or _charge(intent, context) < _worst_case(intent, context):
                return True
        elif not intent.is_charged(context.settings.backend):
            return True
    return False


def _templates(obj: Json, context: Context) -> list[Template]:
    kind = context.kinds.of(obj)
    return kind.templates_of(obj) if kind else []


def _intent(template: Template, context: Context) -> Intent | None:
    try:
        return read_intent(template, context.settings, DERIVED)
    except Refused:
        return None


def _worst_case(intent: Intent, context: Context) -> int:
    return pod_gb(intent.template.containers, intent.requests, context.settings.backend)


def _charge(intent: Intent, context: Context) -> int:
    claimed = all(has_claim(intent.template, name, ask, context.settings) for name, ask in intent.requests.items())
    return intent.total_charged_gb + (_worst_case(intent, context) if claimed else 0)


def _pod_set(template: Template, context: Context) -> PodSet:
    if not (intent := _intent(template, context)):
        return PodSet(template.name, template.count, {}, {}, 0)
    return PodSet(
        template.name,
        template.count,
        {profile.name: count for profile, count in sorted(pod_slices(template.containers, intent.requests).items())},
        {name: format_fallbacks(ask.fallbacks) for name, ask in intent.requests.items() if ask.fallbacks},
        _charge(intent, context),
    )
