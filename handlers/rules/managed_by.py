"""managedBy: hand a job to MultiKueue when its queue leads there, and keep the two in agreement."""

from handlers.core.facts import ADMISSION_CHECK
from handlers.core.refusal import Reason, Refused
from handlers.core.review.queue import WAITS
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
    if review.facts is None or (queue := review.its_queue()).missing:
        return None
    controllers = {check: review.fact(ADMISSION_CHECK, check) for check in queue.checks}
    if MULTIKUEUE in controllers.values():
        return True
    missing = [check for check, controller in controllers.items() if controller is None]
    for check in missing:
        review.warn(f"AdmissionCheck {quoted(check)} does not exist, so this {review.kind.name} {WAITS}")
    return None if missing else False
