"""Which slices the charge in a pod set stands for.

Most pod sets bring the record along, or name their devices. Kueue leaves the annotations out of those that it makes
from a StatefulSet or from Pods, so where only an annotation tells, the Workload's owner is read.
"""

from contextlib import suppress

from handlers.core.refusal import Refused
from handlers.core.request.precedence import FROM_TEMPLATE
from handlers.core.request.reading import read_intent
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.gpu.request import SliceRequests
from handlers.kube.names import RECORD
from handlers.kube.unstructured import text
from handlers.rules.reservation.owner import owner_of


def may_owe_gb(review: Review, pod_set: Template) -> bool:
    """Whether its record may hold a request by memory, which costs more than its charge on some models."""
    if not review.backend.has_fallbacks:
        return False
    record = text(pod_set.annotations, RECORD) or pod_set.carried_record() or ""
    return '"memory"' in record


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
    if (owner := owner_of(review, pod_set.name)) and owner.template:
        with suppress(Refused):
            return read_intent(owner.template, review.context, FROM_TEMPLATE).requests
    return {}
