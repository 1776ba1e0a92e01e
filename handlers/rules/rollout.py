"""Warn of a Deployment whose rollouts need one Pod more than its queue can ever give."""

from contextlib import suppress

from handlers.core.refusal import Refused
from handlers.core.request.precedence import CHILD
from handlers.core.review.review import Review
from handlers.core.template.arithmetic import peak_slices
from handlers.gpu.compute import COMPUTE_MEASURES
from handlers.gpu.profile import Slices
from handlers.kube.quotas import UNIT
from handlers.kube.quoting import quoted
from handlers.kube.rollouts import most_unavailable


def apply(review: Review) -> None:
    if review.kind.name != "Deployment" or review.facts is None or not review.managed or not review.is_top_level:
        return
    if not review.templates:  # the API server refuses it after us
        return
    (template,) = review.templates
    if not (replicas := template.count) or most_unavailable(review.object) != 0:
        return
    with suppress(Refused):  # a stored request that the settings no longer allow
        slices = peak_slices(template.containers, review.read_intent(template, CHILD).requests)
        if slices and (most := _most_pods(review, slices)) is not None and most <= replicas:
            review.warn(
                f"a rollout needs {replicas + 1} Pods at once, and queue {quoted(review.queue)} can never hold more"
                f" than {most}; set maxSurge: 0 and maxUnavailable: 1 in spec.strategy.rollingUpdate"
            )


def _most_pods(review: Review, slices: Slices) -> int | None:
    """With all that it could borrow. None if the queue does not tell."""
    queue = review.its_queue()
    if not queue.gpu_flavors or not (quotas := queue.quotas):
        return None
    measures = {review.settings.quota_resource: lambda profile: profile.gb, **COMPUTE_MEASURES}
    needs = {name: sum(measure(each) * count for each, count in slices.items()) for name, measure in measures.items()}
    return sum(
        min(
            quotas.room(queue.cluster_queue, (flavor, name)).most // (amount * UNIT)
            for name, amount in needs.items()
            if amount and name in queue.resources_of(flavor)
        )
        for flavor in queue.gpu_flavors
    )
