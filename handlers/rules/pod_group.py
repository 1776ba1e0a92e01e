"""Pod groups: keep Pods with different charges in different pod sets.

Kueue hashes a Pod's shape into a role once, before we run, and charges a whole role like one of its Pods. Its hash
covers resources, but not the annotations that can raise a charge.
"""

from handlers.core.request.precedence import origin_of_new_pod
from handlers.core.request.reading import read_intent
from handlers.core.review.review import Review
from handlers.kube.names import DAS_PROFILES, POD_GROUP, PREBUILT_WORKLOAD, RECORD, ROLE_HASH
from handlers.kube.unstructured import content_hash, mapping, text

_LONGEST_BASE = 54  # a role names a pod set, which is a DNS label


def role_hash_misses_charge(review: Review) -> bool:
    """Whether Kueue has given a role to a Pod that asks for more than its resources say."""
    annotations = mapping(review.object, "metadata", "annotations")
    marks = review.labels.keys() | annotations.keys() if ROLE_HASH in annotations else set()
    if POD_GROUP not in marks or PREBUILT_WORKLOAD in marks:
        return False
    intents = [read_intent(pod, review.context, origin_of_new_pod(review.object)) for pod in review.templates]
    return any(request.fallbacks or name not in i.in_resources for i in intents for name, request in i.requests.items())


def split_role(review: Review) -> None:
    annotations = mapping(review.object, "metadata", "annotations")
    suffix = "-" + content_hash(text(annotations, RECORD) or text(annotations, DAS_PROFILES), 8)
    if (role := text(annotations, ROLE_HASH)) and not role.endswith(suffix):
        review.root.set(("metadata", "annotations", ROLE_HASH), role[:_LONGEST_BASE] + suffix)
