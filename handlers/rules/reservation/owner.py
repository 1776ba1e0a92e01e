"""The job or Pod that a pod set was made from."""

from typing import NamedTuple

from handlers.core.refusal import Reason, Refused
from handlers.core.review.owners import is_same, read_owner
from handlers.core.review.review import Review
from handlers.core.template.template import Template, by_name
from handlers.kube.names import ROLE_HASH
from handlers.kube.unstructured import Json, items, text

MOST_OWNERS = 32
"""Each Pod of a group owns its Workload, and each costs an API call."""


class Owner(NamedTuple):
    object: Json
    template: Template | None
    """None where Kueue names its pod sets otherwise than we do."""


def owner_of(review: Review, pod_set: str) -> Owner | None:
    for reference in items(review.object, "metadata", "ownerReferences")[:MOST_OWNERS]:
        if not (found := read_owner(review, reference)):
            continue
        kind, owner = found
        if not is_same(owner, reference) and review.old is None:
            path = review.root.path("metadata", "ownerReferences")
            cause = f"its {kind.name} has just been replaced by another of the same name"
            raise Refused(Reason.NOT_CHARGED, path, cause, "Kueue tries again")
        templates = by_name(kind.templates_of(owner))
        if pod_set in templates or kind.stage != "pod":
            return Owner(owner, templates.get(pod_set))
        if text(owner, "metadata", "annotations", ROLE_HASH).lower() == pod_set:  # a group's pod sets are its roles
            return Owner(owner, next(iter(templates.values()), None))
    return None
