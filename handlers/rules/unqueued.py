"""`unqueued`: warn of, or refuse, slices that are asked for outside any queue."""

from handlers.core.facts import LOCAL_QUEUE
from handlers.core.refusal import Reason, Refused
from handlers.core.request.holding import holds_slices
from handlers.core.review.owners import queued_ancestors, read_owner
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.kinds.spark import SPARK_APPLICATION
from handlers.kube.names import DEFAULT_QUEUE, QUEUE
from handlers.kube.objects import controller_of
from handlers.kube.quantity import by_value
from handlers.kube.unstructured import items, text


def apply(review: Review) -> None:
    policy, is_pod = review.settings.unqueued, review.kind.stage == "pod"
    if policy == "allow" or (is_pod and review.old) or _is_queued(review):
        return
    if policy == "warn" and controller_of(review.object):
        return  # only the controller would hear, and its user has been told already
    asking = (t for t, before in review.pairs if _asks_outside_queue(review, t) and _is_new(review, t, before))
    if not any(asking) or _has_queued_parent(review):
        return
    if review.in_scope:
        remedy = f"add the label {QUEUE} with the name of a LocalQueue"
        if review.kind.stage == "unqueued":
            remedy += " to its template"
    else:
        remedy = f"use a namespace that Kueue manages, which {review.request.namespace} is not"
    cause = f"this {review.kind.name} asks for GPU slices outside any queue, where no quota counts them"
    if policy == "deny":
        raise Refused(Reason.UNQUEUED, review.root.path("metadata", "labels", QUEUE), cause, remedy)
    review.warn(f"{cause}; {remedy}")


def _is_queued(review: Review) -> bool:
    if review.kind.stage != "unqueued":
        return review.managed
    # Kueue has no webhook for this kind, and will label only what it makes.
    if not review.in_scope:
        return False
    if review.settings.manage_jobs_without_queue_name:
        return True
    return (
        review.facts is not None and review.facts.get(LOCAL_QUEUE, review.request.namespace, DEFAULT_QUEUE) is not None
    )


def _asks_outside_queue(review: Review, template: Template) -> bool:
    """Kueue queues each Pod by itself if the label is on the template."""
    return not (review.in_scope and template.queue) and holds_slices(template, review.context)


def _is_new(review: Review, template: Template, before: Template | None) -> bool:
    """A workload that was outside any queue before can still be scaled, labelled and applied again."""

    def request(each: Template) -> object:
        found = each.read(review.settings.quota_resource)
        resources = [
            (by_value(limits), by_value(requests)) for limits, requests in found.resources if limits or requests
        ]
        return resources, found.annotations, items(each.pod_spec, "resourceClaims"), bool(each.queue)

    return (
        before is None
        or (review.was_managed and review.kind.stage != "unqueued")
        or request(template) != request(before)
    )


def _has_queued_parent(review: Review) -> bool:
    if review.facts is None:  # with no cluster to ask, Kueue's marks are taken at their word
        return review.in_scope and (review.is_counted_from_template or review.is_child)
    if review.kind.stage == "pod" and _is_started_by_pod(review) and not _is_executor(review):
        return False  # such as the executors that a queued Job's own Pod starts
    return any(queued_ancestors(review))


def _is_started_by_pod(review: Review) -> bool:
    return text(controller_of(review.object), "kind") == "Pod"


def _is_executor(review: Review) -> bool:
    """Whether a Pod's Pod is in a pod set: that of a SparkApplication's executors, or one of an in-house kind."""
    driver = read_owner(review, controller_of(review.object)) if review.is_counted_from_template else None
    kind = review.context.kinds.of(controller_of(driver[1])) if driver else None
    if kind is None:
        return False
    in_house = {(each.api_version, each.kind) for each in review.settings.kinds}
    return kind is SPARK_APPLICATION or (kind.api_version, kind.name) in in_house
