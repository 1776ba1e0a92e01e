"""Give each request its fallbacks: from the user's lists, or on a copy that cannot see them, from the record."""

from handlers.core.request.intent import Intent
from handlers.core.request.precedence import Origin
from handlers.core.template.fallback_lists import FallbackLists
from handlers.gpu.fallback import EXAMPLE
from handlers.gpu.request import SliceRequest
from handlers.kube.names import GPU_MEMORY
from handlers.kube.quoting import quoted


def add_fallbacks(intent: Intent, origin: Origin) -> None:
    recorded = intent.record.containers if intent.record else {}
    if lists := intent.template.fallback_lists:
        if lists is not intent.template.inherited:
            lists.check({*intent.requests, *(recorded if origin.record_wins else ())})
        for name, annotation in lists.for_containers(list(intent.requests)).items():
            _add_list(lists, annotation, name, intent.requests[name])
    elif origin.is_copy:
        for name, request in intent.requests.items():
            if (was := recorded.get(name)) and (was.slices, was.memory) == (request.slices, request.memory):
                request.fallbacks = was.fallbacks


def _add_list(lists: FallbackLists, annotation: str, name: str, request: SliceRequest) -> None:
    if request.memory:
        cause = f"container {quoted(name)} asks for {GPU_MEMORY}, so its fallbacks are chosen for it"
        raise lists.refusal(annotation, cause, f"remove the list, or ask for a profile and list {EXAMPLE}")
    if len(request.slices) > 1:
        cause = f"is ambiguous: container {quoted(name)} asks for more than one profile"
        raise lists.refusal(annotation, cause, f"ask for one and list the others, as in {EXAMPLE}")
    # A workload's list serves templates with different first choices, so it may repeat one.
    request.fallbacks = tuple(c for c in lists.parse(annotation) if request.slices != {c.profile: c.devices})
