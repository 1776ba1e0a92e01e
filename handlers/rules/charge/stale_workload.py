"""Keep Kueue's Workload true when a request changes.

Kueue makes a job's Workload again only if the job's containers differ from it, and `3g.40gb` leaves the same charge
in them as `4g.40gb`. A StatefulSet's or a LeaderWorkerSet's it never makes again. The old Workload would then go on
counting the old slices, on a model that may not have the new ones.
"""

from handlers.core.refusal import Reason, Refused
from handlers.core.request.intent import Intent
from handlers.core.request.models import serving_models
from handlers.core.review.plan import Plan
from handlers.core.review.review import Review
from handlers.gpu.compute import COMPUTE_MEASURES
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import dig
from handlers.rules.charge.change import Change


def keep_workload_true(review: Review, change: Change, plan: Plan) -> None:
    """`plan` has been committed."""
    new, old, kind = plan.intent, change.old_intent, review.kind
    if not review.was_managed or not review.is_top_level or not old or _slices(new) == _slices(old):
        return
    again = f"delete the {kind.name} and create it again"
    if kind.suspend and change.leaves_containers_alone:
        if not (plan.record and plan.template.carry_record()):
            _check_covered(review, new, old, again)
    elif kind.keeps_workload and review.old:
        name = kind.workload_name(review.old) if kind.workload_name else ""
        is_running = dig(review.old, "spec", "replicas") != 0
        if is_running or (name and review.workload(name)):
            steps = ["scale to 0"] * is_running + [f"delete Workload {name}"] * bool(name)
            _check_covered(review, new, old, f"{', '.join(steps)} and apply the change then; or {again}")


def _slices(intent: Intent) -> object:
    return {name: request.alternatives for name, request in intent.requests.items()}


def _check_covered(review: Review, new: Intent, old: Intent, remedy: str) -> None:
    """A change is harmless if the old Workload holds enough for it, on whichever model it was admitted to."""
    backend, models = review.backend, review.context.models
    counts = (
        backend.pod_total(new.template.containers, new.requests, measure)
        <= backend.pod_total(old.template.containers, old.requests, measure)
        for measure in (lambda profile: profile.gb, *COMPUTE_MEASURES.values())
    )
    now, before = (set(serving_models(models, [*intent.requests.values()])) for intent in (new, old))
    name = quoted(new.template.name)
    if not all(counts) or not now >= before:
        cause = f"Kueue would keep its Workload for the old slices of pod set {name}, which cannot hold the new ones"
        raise Refused(Reason.FREE_GROWTH, new.template.cursor.path(*new.template.layout.spec), cause, remedy)
    review.warn(f"Kueue goes on counting the old slices of pod set {name}; to free that quota, {remedy}")
