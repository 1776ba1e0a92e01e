"""Keep Kueue's Workload true when a request changes.

Kueue makes a job's Workload again only if the job's containers differ from it, and `3g.40gb` leaves the same charge
in them as `4g.40gb`. A StatefulSet's or a LeaderWorkerSet's it never makes again. The old Workload would then go on
counting the old slices, on a model that may not have the new ones.
"""

from handlers.core.facts import WORKLOAD
from handlers.core.refusal import Reason, Refused
from handlers.core.request.intent import Intent
from handlers.core.request.models import serving_models
from handlers.core.review.owners import has_own_workload
from handlers.core.review.plan import Plan
from handlers.core.review.review import Review
from handlers.gpu.cards import Card
from handlers.gpu.compute import COMPUTE_MEASURES
from handlers.gpu.request import Measure, SliceRequest
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import dig
from handlers.rules.charge.change import Change

_MEASURES: tuple[Measure, ...] = (lambda profile: profile.gb, *COMPUTE_MEASURES.values())


def keep_workload_true(review: Review, change: Change, plan: Plan) -> None:
    """`plan` has been committed."""
    new, old, kind = plan.intent, change.old_intent, review.kind
    if not review.was_managed or not old or _slices(new) == _slices(old) or not has_own_workload(review):
        return
    if kind.suspend and change.leaves_containers_alone:
        if not (plan.record and plan.template.carry_record()):
            _check_covered(review, new, old, review.recreate)
    elif kind.keeps_workload and review.old:
        name = kind.workload_name(review.old) if kind.workload_name else ""
        is_running = dig(review.old, "spec", "replicas") != 0
        if is_running or (name and review.fact(WORKLOAD, name)):
            steps = ["scale to 0"] if is_running else []
            if name:
                steps.append(f"delete Workload {name}")
            _check_covered(review, new, old, f"{', '.join(steps)} and apply the change then; or {review.recreate}")


def _slices(intent: Intent) -> object:
    """All that decides which slice a container is given."""
    return {
        name: (request.alternatives, request.memory if request.checks_memory else 0)
        for name, request in intent.requests.items()
    }


def _check_covered(review: Review, new: Intent, old: Intent, remedy: str) -> None:
    """A change is harmless if the old Workload holds enough for it, on whichever model it was admitted to."""
    backend, models = review.backend, review.context.models
    counts = (
        backend.pod_total(new.requests, measure) <= backend.pod_total(old.requests, measure)
        for measure in (*_MEASURES, *(each.of for each in review.context.counters.values()))
    )
    now, before = (set(serving_models(models, [*intent.requests.values()])) for intent in (new, old))
    name = quoted(new.template.name)
    by_model = any(request.is_priced_by_model for request in old.requests.values())
    is_dearer = by_model and any(_is_dearer_on(models[model], new, old) for model in before)
    if not all(counts) or not now >= before or is_dearer:
        cause = f"Kueue would keep its Workload for the old slices of pod set {name}, which cannot hold the new ones"
        raise Refused(Reason.FREE_GROWTH, new.template.path(), cause, remedy)
    review.warn(f"Kueue goes on counting the old slices of pod set {name}; to free that quota, {remedy}")


def _is_dearer_on(card: Card, new: Intent, old: Intent) -> bool:
    """Whether the new slices can take more of this card than the least that the old Workload counts there."""

    def amounts(request: SliceRequest, measure: Measure) -> list[int]:
        offered = (slices for slices in request.alternatives if slices.keys() <= card.profiles.keys())
        return [sum(measure(profile) * count for profile, count in slices.items()) for slices in offered] or [0]

    return any(
        sum(max(amounts(request, measure)) for request in new.requests.values())
        > sum(min(amounts(request, measure)) for request in old.requests.values())
        for measure in _MEASURES
    )
