"""Prebuilt Workloads. Kueue finishes one as out of sync unless its containers are those of the job that names it."""

import orjson

from handlers.backends.claims import templates_by_claim
from handlers.core.facts import WORKLOAD
from handlers.core.refusal import Reason, Refused
from handlers.core.request.precedence import AS_WRITTEN, is_from_template
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.kinds.workload import pod_sets_of
from handlers.kube.names import (
    GPU_MEMORY,
    MULTIKUEUE_ORIGIN,
    NVIDIA_SLICE,
    PREBUILT_WORKLOAD,
    RECORD,
    RECORD_ENV,
)
from handlers.kube.quantity import by_value
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, dig, items
from handlers.rules.charge.offered import check_offered
from handlers.rules.charge.rewrite import plan_charge


def charge(review: Review) -> None:
    """A Workload that a user wrote is charged as its job will be, also when its manifest is applied again.

    Each of Kueue's own has an owner from the start.
    """
    has_owner = items(review.object, "metadata", "ownerReferences")
    if (has_owner and review.old is None) or not review.in_scope or MULTIKUEUE_ORIGIN in review.labels:
        return
    is_admitted = dig(review.old, "status", "admission")
    for pod_set, stored in review.pairs:
        was_charged = stored is not None and RECORD in stored.annotations
        if (has_owner or is_admitted) and not (was_charged and _names_slices(review, pod_set)):
            continue
        if (intent := review.read_intent(pod_set, AS_WRITTEN)).in_resources:
            if not is_admitted:
                check_offered(review, intent)
            plan_charge(review, intent).commit()
            for key in ("overhead", "affinity") if stored and is_admitted else ():  # its pod sets are immutable now
                pod_set.cursor.set((*pod_set.layout.spec, key), stored and stored.pod_spec.get(key))


def _names_slices(review: Review, pod_set: Template) -> bool:
    found = pod_set.read(review.settings.quota_resource).resources
    return any(name.startswith((NVIDIA_SLICE, GPU_MEMORY)) for limits, requests in found for name in limits | requests)


def check(review: Review) -> None:
    """For a new job or Pod, once it is charged. Kueue compares no containers of a pod group.

    This guards nothing: it foretells what Kueue will do. MultiKueue would only log that, so a copy is left to Kueue.
    """
    if review.facts is None or review.old is not None or not review.managed or not review.is_top_level:
        return
    if MULTIKUEUE_ORIGIN in review.labels:
        return
    if not (name := review.prebuilt_workload):
        return
    if review.kind.stage == "pod" and (review.is_in_pod_group or is_from_template(review.object)):
        return
    if not review.decision.patch or not (wanted := _held(review, review.templates)):
        return
    if (pod_sets := _pod_sets(review)) is None:
        review.warn(f"prebuilt Workload {quoted(name)} does not exist; create it first, so that it can be checked")
    elif (found := _held(review, pod_sets)) != wanted:
        shown = orjson.dumps(next((each for each in wanted if each not in found), wanted[0]), default=str).decode()
        raise Refused(
            Reason.NOT_CHARGED,
            review.root.path(
                "metadata", "labels" if PREBUILT_WORKLOAD in review.labels else "annotations", PREBUILT_WORKLOAD
            ),
            f"Workload {quoted(name)} does not hold what this {review.kind.name} does once it is charged, so Kueue "
            "would finish it as out of sync",
            f"let Kueue make the Workload, or give its pod set {shown}",
        )


def is_in_workload(review: Review, template: Template) -> bool:
    """Whether the prebuilt Workload has a pod set that holds the same. With no cluster to ask, its name is enough."""
    if review.facts is None:
        return bool(review.prebuilt_workload)
    found = _held(review, _pod_sets(review) or [])
    return bool(found) and all(each in found for each in _held(review, [template]))


def _pod_sets(review: Review) -> list[Template] | None:
    """The pod sets of the prebuilt Workload, or None if there is none."""
    workload = review.fact(WORKLOAD, review.prebuilt_workload) if review.prebuilt_workload else None
    return pod_sets_of(workload) if workload else None


def _held(review: Review, templates: list[Template]) -> list[Json]:
    """What we write and Kueue compares, in an order that is the same for a job and its Workload."""
    found = []
    for template in templates:
        owned = template.read(review.settings.quota_resource)
        pairs = zip(template.containers, owned.resources, strict=True)
        parts = {
            "resources": {c.name: by_value(limits | requests) for c, (limits, requests) in pairs if limits or requests},
            "resourceClaims": templates_by_claim(template.pod_spec),
            RECORD_ENV: owned.carried,
        }
        if held := {key: value for key, value in parts.items() if value}:
            found.append(held)
    return sorted(found, key=lambda held: orjson.dumps(held, default=str, option=orjson.OPT_SORT_KEYS))
