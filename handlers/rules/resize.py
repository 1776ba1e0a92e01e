"""Resizes: say when an update will restart a job, and refuse growth that Kueue would not charge."""

from handlers.core.refusal import Reason, Refused
from handlers.core.request.record import parse_record
from handlers.core.review.owners import has_own_workload, queued_ancestors
from handlers.core.review.review import Review
from handlers.core.template.podsets import SUBMITTER, Difference, Verdict, difference, resources_of
from handlers.core.template.template import Template, by_name
from handlers.kube.names import ELASTIC, RECORD
from handlers.kube.objects import has_ended, is_elastic
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import text


def apply(review: Review) -> None:
    if not review.kind.suspend or not review.managed:
        return
    old = review.old
    if old is None or not review.was_managed:
        for template in review.templates if review.kind.cluster and has_own_workload(review) else ():
            review.attempt(_check_floor, review, template, None, arriving=True)
        return
    if old.get("spec") == review.object.get("spec") or has_ended(old):
        return

    elastic, guarded = bool(review.kind.elastic) and is_elastic(old), has_own_workload(review)
    for template, before in review.pairs:
        if guarded:
            review.attempt(_check_floor, review, template, before)
        # Kueue would not charge these, whatever the object says of itself: a child is charged as its parent.
        unseen = elastic or (review.kind.cluster and review.is_child)
        if (unseen and _gains_slices(review, template, before) and not _follows_parent(review, template)) or (
            guarded and elastic and before and _uses(template) != _uses(before)
        ):
            review.attempt(_refuse_growth, review, template, elastic)
    if guarded and review.stays_running:
        change = difference(review.old_templates, review.templates)
        if elastic and not (change.added or change.removed):  # Kueue then compares only the names
            _check_in_place(review, change)
        else:
            _check_restart(review, change, elastic)


def _check_floor(review: Review, template: Template, before: Template | None, arriving: bool = False) -> None:
    if not (floor := template.floor) or (count := template.count) is None or count >= floor:
        return
    if before and (before.count, before.floor) == (count, floor) and not _gains_slices(review, template, before):
        return
    path = template.cursor.path("replicas")
    cause = f"Kueue would charge for {count} Pods of {quoted(template.name)} while minReplicas keeps {floor} running"
    remedy = "raise replicas, or lower minReplicas"
    if not arriving or template.holds(review.settings.quota_resource):
        raise Refused(Reason.FREE_GROWTH, path, cause, remedy)
    review.warn(f"{path}: {cause}; {remedy}")  # leaving `replicas` out is common, and no GPU is at stake


def _gains_slices(review: Review, template: Template, before: Template | None) -> bool:
    """A new group is a new pod set, which Kueue notices. A RayJob always had its submitter's."""
    if not before and template.name != SUBMITTER:
        return False
    quota = review.settings.quota_resource
    had = before.holds(quota) if before else {}
    return any((gb or 0) > (had.get(name) or 0) for name, gb in template.holds(quota).items())


def _follows_parent(review: Review, template: Template) -> bool:
    """When Kueue stops an edited RayService, KubeRay writes the new templates to the cluster along with `suspend`.

    That comes moments after the edit, and is not tried again once Kueue has resumed the service.
    """
    for kind, parent in queued_ancestors(review, current=True) if review.is_child else ():
        if charged := by_name(kind.templates_of(parent)).get(template.name):
            return not _gains_slices(review, template, charged)
    return False


def _uses(template: Template) -> object:
    """Two profiles of equal GB leave the same resources, and differ only in the record."""
    try:
        requests = parse_record(text(template.annotations, RECORD)).containers
    except ValueError:
        requests = {}
    return resources_of(template), {name: request.alternatives for name, request in requests.items()}


def _refuse_growth(review: Review, template: Template, elastic: bool) -> None:
    raise Refused(
        Reason.FREE_GROWTH,
        template.path(),
        f"changes the resources of pod set {quoted(template.name)}, which Kueue does not notice on "
        + ("an elastic job" if elastic else "a child"),
        f"change only the counts, or {review.recreate}",
    )


def _check_restart(review: Review, change: Difference, elastic: bool) -> None:
    kind, policy = review.kind, review.settings.resize.on_restart
    if elastic:
        change = Difference(added=change.added, removed=change.removed)
    if change.verdict is Verdict.UNCHANGED or policy == "allow":
        return
    if elastic:
        remedy = "to avoid that, keep every group and scale the unwanted ones to 0"
    elif kind.elastic and not kind.makes_cluster and change.verdict is not Verdict.RESHAPED:
        remedy = f'to resize in place, create it with the annotation {ELASTIC}: "true"'
    else:
        remedy = "to avoid that, wait until it ends or submit the change as a new job"
    first, *others = change.changes
    cause = f"Kueue will stop and requeue this {kind.name}: {first}" + (f" (and {len(others)} more)" if others else "")
    if policy == "deny":
        raise Refused(Reason.RESTART, "spec", cause, remedy)
    review.warn(f"{cause}; {remedy}")


def _check_in_place(review: Review, change: Difference) -> None:
    """Nothing restarts, so no policy applies. But Kueue must not free the quota of Pods that stay."""
    kind, dispatched = review.kind, review.kind.is_dispatched(review.object)
    again = review.recreate
    if kind.makes_cluster and change.counts:
        cause = f"KubeRay does not resize the cluster of a running {kind.name}"
        if kind.autoscales(review.object) and not dispatched:  # Kueue then goes by the cluster's own counts
            review.warn(f"{cause}; change the counts in its RayCluster, or leave them to Ray's autoscaler")
        elif any(new < old for old, new in change.counts.values()):
            raise Refused(
                Reason.FREE_GROWTH, "spec", f"{cause}, so Kueue would free the quota of Pods that stay", again
            )
        else:
            review.warn(f"{cause}, so it takes more quota but gets no more Pods; to resize it, {again}")
    for template, before in review.pairs if dispatched else ():
        if before and template.floor < before.floor:
            cause = f"MultiKueue does not pass this on, so the worker would keep at least {before.floor} Pods"
            remedy = f"keep minReplicas and suspend as they are, or {again}"
            raise Refused(Reason.FREE_GROWTH, template.cursor.path("minReplicas"), cause, remedy)
