"""Pod groups: keep Pods with different charges in different pod sets.

Kueue hashes a Pod's shape into a role once, before we run, and charges a whole role like one of its Pods. Its hash
covers resources, but not the annotations that can raise a charge.
"""

from handlers.core.facts import WORKLOAD
from handlers.core.refusal import Reason, Refused
from handlers.core.request.precedence import origin_of_new_pod
from handlers.core.request.reading import read_intent
from handlers.core.review.charging import counted_gb
from handlers.core.review.owners import queued_ancestors
from handlers.core.review.review import Review
from handlers.core.template.arithmetic import held_gb
from handlers.core.template.template import by_name
from handlers.kinds.workload import pod_sets_of
from handlers.kube.names import DAS_PROFILES, RECORD, ROLE_HASH
from handlers.kube.quantity import parse_whole
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import content_hash, mapping, text

_LONGEST_BASE = 54  # a role names a pod set, which is a DNS label


def role_hash_misses_charge(review: Review) -> bool:
    """Whether Kueue has given a role to a Pod that asks for more than its resources say."""
    if ROLE_HASH not in review.annotations or not review.is_in_pod_group:
        return False
    intents = [read_intent(pod, review.context, origin_of_new_pod(review.object)) for pod in review.templates]
    return any(request.fallbacks or name not in i.in_resources for i in intents for name, request in i.requests.items())


def apply(review: Review) -> None:
    """For a charged Pod whose role hash missed its charge. A prebuilt Workload has its roles already."""
    if not review.prebuilt_workload:
        _split_role(review)
    elif review.facts is not None and not _is_paid_for(review):
        raise Refused(
            Reason.NOT_CHARGED,
            review.root.path("metadata", "annotations", ROLE_HASH),
            f"names no pod set of a prebuilt Workload {quoted(review.prebuilt_workload)} that pays for this Pod's "
            "slices, and Kueue does not compare the two",
            "let Kueue make the Workload, or create it first with the same request in that pod set",
        )


def _is_paid_for(review: Review) -> bool:
    """Kueue makes a StatefulSet's or a LeaderWorkerSet's Workload from its template, and maybe after its Pods."""
    return _role_covers_pod(review) or any(kind.keeps_workload for kind, _ in queued_ancestors(review))


def _role_covers_pod(review: Review) -> bool:
    if (workload := review.fact(WORKLOAD, review.prebuilt_workload)) is None:
        return False
    role, quota = text(review.annotations, ROLE_HASH).lower(), review.settings.quota_resource
    pod_set = by_name(pod_sets_of(workload)).get(role)
    if pod_set is None:
        return False
    paid = held_gb(pod_set, quota)
    paid += parse_whole(mapping(pod_set.pod_spec, "overhead").get(quota)) or 0
    intents = [read_intent(pod, review.context, origin_of_new_pod(review.object)) for pod in review.templates]
    return all(counted_gb(intent, review.backend) <= paid for intent in intents)


def _split_role(review: Review) -> None:
    annotations = review.annotations
    suffix = "-" + content_hash(text(annotations, RECORD) or text(annotations, DAS_PROFILES), 8)
    if (role := text(annotations, ROLE_HASH)) and not role.endswith(suffix):
        review.root.set(("metadata", "annotations", ROLE_HASH), role[:_LONGEST_BASE] + suffix)
