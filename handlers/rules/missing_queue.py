"""Warn of a queue that does not exist. Kueue lets the job wait for it without a word."""

from handlers.core.review.queue import WAITS
from handlers.core.review.review import Review
from handlers.kube.objects import queue_of


def apply(review: Review) -> None:
    if review.facts is None or not (review.queue and review.in_scope and review.is_top_level):
        return
    if review.old and review.queue == queue_of(review.old):
        return
    if review.kind.stage == "pod" and review.owner:
        return  # only the controller would hear
    if missing := review.its_queue().missing:
        review.warn(f"{missing} does not exist, so this {review.kind.name} {WAITS}")
