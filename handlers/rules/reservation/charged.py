"""Which slices the charge in a pod set stands for.

Most pod sets bring the record along, or name their devices. Kueue leaves the annotations out of those that it makes
from a StatefulSet or from Pods, so where only an annotation tells, the Workload's owner is read.
"""

from contextlib import suppress

from handlers.core.refusal import Reason, Refused
from handlers.core.request.precedence import FROM_TEMPLATE
from handlers.core.request.reading import read_intent
from handlers.core.review.owners import is_same, read_owner
from handlers.core.review.review import Review
from handlers.core.template.template import Template, by_name
from handlers.gpu.request import SliceRequests
from handlers.kube.names import ROLE_HASH
from handlers.kube.unstructured import items, text

MOST_OWNERS = 32
"""Each Pod of a group owns its Workload, and each costs an API call."""


def charged_requests(review: Review, pod_set: Template) -> SliceRequests:
    """Kueue counts slices under NVIDIA's names by itself, so those are left out."""
    quota = review.settings.quota_resource
    found = pod_set.read(quota)
    if not any(quota in limits or quota in requests for limits, requests in found.resources):
        return {}
    with suppress(Refused):  # the job was stored as it is, so it is not refused now
        intent = read_intent(pod_set, review.context, FROM_TEMPLATE, found)
        if intent.requests:
            plain = intent.under_nvidia_names if intent.in_resources else ()
            return {name: request for name, request in intent.requests.items() if name not in plain}
    if template := _template_in_owner(review, pod_set.name):
        with suppress(Refused):
            return read_intent(template, review.context, FROM_TEMPLATE).requests
    return {}


def _template_in_owner(review: Review, name: str) -> Template | None:
    for reference in items(review.object, "metadata", "ownerReferences")[:MOST_OWNERS]:
        if not (found := read_owner(review, reference)):
            continue
        kind, owner = found
        if not is_same(owner, reference) and review.old is None:
            path = review.root.path("metadata", "ownerReferences")
            cause = f"its {kind.name} has just been replaced by another of the same name"
            raise Refused(Reason.NOT_CHARGED, path, cause, "Kueue tries again")
        templates = by_name(kind.templates_of(owner))
        if name in templates or kind.stage != "pod":
            return templates.get(name)
        if text(owner, "metadata", "annotations", ROLE_HASH).lower() == name:  # a group's pod sets are its roles
            return next(iter(templates.values()), None)
    return None
