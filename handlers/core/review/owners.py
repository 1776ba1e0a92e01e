"""The objects that own the one under review. They are read from the cluster: a tenant can write any label."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from handlers.core.facts import Current, Source
from handlers.core.review.review import Review
from handlers.core.template.kind import Kind
from handlers.kube.names import ROLE_HASH
from handlers.kube.objects import controller_of
from handlers.kube.unstructured import Json, mapping, text

REPLICA_SET = Kind("apps/v1", "ReplicaSet", "replicasets", ())
_DEEPEST = 8
"""A LeaderWorkerSet's worker is four owners down."""


def owner_source(kind: Kind, current: bool = False) -> Source[Json]:
    return _source(kind.name, kind.group, kind.version, kind.plural, current)


@cache
def _source(name: str, group: str, version: str, plural: str, current: bool) -> Source[Json]:
    return (Current if current else Source)(name, group, (version,), plural, True, _essentials)


def _essentials(obj: Json) -> Json:
    metadata = mapping(obj, "metadata")
    annotations = {k: v for k, v in mapping(metadata, "annotations").items() if "slicetoll.io/" in k or k == ROLE_HASH}
    kept = {key: metadata.get(key) for key in ("uid", "labels", "ownerReferences")} | {"annotations": annotations}
    return {"metadata": kept, "spec": obj.get("spec")}


def read_owner(review: Review, reference: Any, current: bool = False) -> tuple[Kind, Json] | None:
    """The object of that name, if it is of a kind that we know. It may be a namesake: see `is_same`."""
    is_replica_set = (text(reference, "apiVersion"), text(reference, "kind")) == ("apps/v1", "ReplicaSet")
    kind = REPLICA_SET if is_replica_set else review.context.kinds.of(reference)
    if kind is None or kind.stage not in ("template", "pod", "unqueued"):
        return None
    owner = review.fact(owner_source(kind, current), text(reference, "name"))
    return None if owner is None else (kind, owner)


def is_same(owner: Json, reference: Any) -> bool:
    return text(owner, "metadata", "uid") == text(reference, "uid")


def ancestors(review: Review, current: bool = False) -> Iterator[tuple[Kind, Json]]:
    """The object's controllers, nearest first, as far as they are of kinds that we know."""
    reference = review.owner
    for _ in range(_DEEPEST):
        if not (found := read_owner(review, reference, current)) or not is_same(found[1], reference):
            return
        yield found
        reference = controller_of(found[1])


def queued_ancestors(review: Review, current: bool = False) -> Iterator[tuple[Kind, Json]]:
    """Those that Kueue manages."""
    for kind, owner in ancestors(review, current):
        if kind.stage == "template" and kind is not REPLICA_SET and review.manages(owner):
            yield kind, owner


def has_own_workload(review: Review) -> bool:
    """For a managed object. Kueue passes over an owner that is in no queue, so naming one must turn off no guard."""
    return review.is_top_level or (review.facts is not None and not any(queued_ancestors(review)))
