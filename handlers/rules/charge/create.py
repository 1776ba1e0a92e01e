"""A new workload is charged if Kueue manages it."""

from contextlib import suppress

from handlers.core.refusal import Refused
from handlers.core.request.intent import Intent
from handlers.core.request.precedence import AS_WRITTEN, CHILD
from handlers.core.review.charging import ChargedOn, is_charged
from handlers.core.review.owners import has_own_workload
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.kinds.trainjob import TRAIN_JOB
from handlers.kube.names import MULTIKUEUE_ORIGIN, RECORD
from handlers.rules.charge.offered import check_offered
from handlers.rules.charge.prebuilt import is_in_workload
from handlers.rules.charge.rewrite import drop_unbacked_annotation, is_unbacked, plan_charge, plan_uncharge, validate
from handlers.rules.charge.trainer import check_runtime, fit_runtime


def apply(review: Review) -> None:
    if review.kind is TRAIN_JOB and review.managed:
        review.attempt(check_runtime, review)
    for template in review.templates:
        if review.managed:
            review.attempt(_create, review, template, review.is_child)
        elif RECORD in template.annotations and not review.is_child:
            with suppress(Refused):  # no quota is at stake, and each Pod will be told
                _follow_edited_export(review, review.read_intent(template, AS_WRITTEN))


def _follow_edited_export(review: Review, intent: Intent) -> None:
    """For a template that is not to be charged: its Pods would go by the record, and not by the edit."""
    if intent.record and intent.in_resources:
        plan_uncharge(review, intent).commit()


def _create(review: Review, template: Template, is_child: bool) -> None:
    found = template.read(review.settings.quota_resource)
    validate(review, template, found)
    if is_child and found.carried is not None and RECORD not in found.annotations and not has_own_workload(review):
        return  # a TrainJob's JobSet: the runtime has merged its own resources in, and each Pod goes by the record
    intent = review.read_intent(template, CHILD if is_child else AS_WRITTEN, found)
    if is_child and intent.requests and is_unbacked(review, intent):
        drop_unbacked_annotation(review, intent)
        return
    if review.charged_on is ChargedOn.PODS:
        check_pods(review, intent)
        _follow_edited_export(review, intent)
        return
    check_offered(review, intent)
    if not _is_workers_copy(review, intent):
        plan_charge(review, intent).commit()
        fit_runtime(review, intent)


def check_pods(review: Review, intent: Intent) -> None:
    """For a template that stays as written: say now what would be said of each of its Pods."""
    check_offered(review, intent)
    plan_charge(review, intent)
    lists = intent.template.fallback_lists
    if intent.requests and lists and lists is intent.template.inherited:
        review.warn(f"fallbacks on the {review.kind.name} itself do not reach its Pods; put them on the pod template")


def _is_workers_copy(review: Review, intent: Intent) -> bool:
    """MultiKueue ends a job whose containers differ from its Workload's, even if the manager's charge is dated.

    Anyone can write the label. The proof is the Workload, which comes first and has the same charge.
    """
    if MULTIKUEUE_ORIGIN not in review.labels or not (intent.record or intent.das_annotation):
        return False
    return is_charged(intent, review.backend) and is_in_workload(review, intent.template)
