"""managedBy: hand a job to MultiKueue when its queue leads there, and keep the two in agreement."""

from handlers.core.facts import ADMISSION_CHECK, CLUSTER_QUEUE, LOCAL_QUEUE, Facts
from handlers.core.refusal import Reason, Refused
from handlers.core.review.review import Review
from handlers.core.template.kind import ManagedBy
from handlers.kube.names import MULTIKUEUE, QUEUE
from handlers.kube.objects import queue_of
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import follow


def apply(review: Review) -> None:
    field = review.kind.managed_by
    if not field or not review.settings.multi_kueue.enabled or not review.is_top_level:
        return
    value = follow(review.object, field.path)
    is_local = value is None or value == field.native
    if review.old is None:
        if is_local and review.queue and review.in_scope and _leads_to_multikueue(review):
            review.root.set(field.path, MULTIKUEUE)
        return
    moves = review.queue != queue_of(review.old)
    if is_local and (review.queue or moves) and follow(review.old, field.path) == MULTIKUEUE:
        review.root.set(field.path, MULTIKUEUE)  # a manifest lacks what we set, and the field is immutable
        value, is_local = MULTIKUEUE, False
    if moves and review.in_scope and (is_local or value == MULTIKUEUE):
        _check_move(review, field, is_local)


def _check_move(review: Review, field: ManagedBy, is_local: bool) -> None:
    remote = _leads_to_multikueue(review) if review.queue else False
    if remote is not None and remote == is_local:
        queue = f"queue {quoted(review.queue)}" if review.queue else "a job without a queue"
        raise Refused(
            Reason.QUEUE_MOVE,
            review.root.path("metadata", "labels", QUEUE),
            f"{queue} {'dispatches through MultiKueue' if remote else 'runs in this cluster'}, "
            f"but {review.root.path(*field.path)} says otherwise and cannot change",
            f"delete the {review.kind.name} and create it in that queue",
        )


def _leads_to_multikueue(review: Review) -> bool | None:
    """None if that cannot be told. Holds, inactive checks and `onFlavors` do not change where a job belongs."""
    if review.facts is None:
        return None
    found = _look_up(review.facts, review.request.namespace, review.queue)
    if isinstance(found, bool):
        return found
    review.warn(f"{found} does not exist, so this {review.kind.name} will wait until it does; check the label {QUEUE}")
    return None


def _look_up(facts: Facts, namespace: str, queue: str) -> bool | str:
    """The answer, or the object that is missing."""
    if (cluster_queue := facts.get(LOCAL_QUEUE, namespace, queue)) is None:
        return f"LocalQueue {quoted(queue)}"
    if (found := facts.get(CLUSTER_QUEUE, "", cluster_queue) if cluster_queue else None) is None:
        return f"ClusterQueue {quoted(cluster_queue)}"
    answer: bool | str = False
    for check in found.checks:
        controller = facts.get(ADMISSION_CHECK, "", check)
        if controller == MULTIKUEUE:
            return True
        if controller is None:
            answer = f"AdmissionCheck {quoted(check)}"
    return answer
