"""An update leaves every template as it is stored, unless a GPU request or the queue label has changed."""

from contextlib import suppress

from handlers.core.refusal import Reason, Refused
from handlers.core.request.das_annotation import format_das_profiles
from handlers.core.request.intent import Intent
from handlers.core.review.charging import ChargedOn, is_charged, is_left_to_pods
from handlers.core.review.plan import Plan
from handlers.core.review.review import Review
from handlers.core.settings import AUTO
from handlers.core.template.template import Template
from handlers.kube.names import GPU_MEMORY, QUEUE, RUNTIME_CLASS, WHOLE_GPU
from handlers.kube.objects import queue_of
from handlers.kube.quoting import quoted
from handlers.rules.charge.change import Change, template_changes
from handlers.rules.charge.create import check_pods
from handlers.rules.charge.offered import check_offered
from handlers.rules.charge.rewrite import check_quota_resource, plan_charge, plan_uncharge, validate
from handlers.rules.charge.stale_workload import keep_workload_true
from handlers.rules.charge.trainer import keep_runtime_fit


def apply(review: Review) -> None:
    changes = template_changes(review)
    has_charge = any(change.stored.annotations for change in changes)
    if not (review.managed or review.was_managed or has_charge):
        return
    # A child has no label of its own, but its Pods run on its parent's charge.
    is_counted = review.managed or (has_charge and review.is_child)
    queue_label_toggled = review.managed != review.was_managed
    request_changed = any(change.request_changed for change in changes)
    must_rewrite = request_changed or (queue_label_toggled and not review.kind.frozen)
    for change in changes:
        if is_counted:
            _validate(review, change, afresh=queue_label_toggled or must_rewrite)
        if review.charged_on is ChargedOn.PODS:
            review.attempt(_leave_to_pods, review, change, must_rewrite)
        elif must_rewrite and is_counted:
            review.attempt(_recharge, review, change, queue_label_toggled)
        elif must_rewrite and (change.found.annotations or change.stored.annotations):
            review.attempt(_give_back, review, change)
        else:
            change.restore()
            if review.managed:
                review.attempt(_report_uncharged, review, change, queue_label_toggled)
        keep_runtime_fit(change.template, change.before)
        if change.stored.annotations and not change.is_written_whole:
            _warn_of_hidden_removal(review, change)
    if review.decision.refusals and review.settings.mode == "audit":  # it will be stored all the same
        for change in changes:
            if change.stored.annotations and change.request_changed:
                change.revert()
                review.warn(f"pod set {quoted(change.template.name)} keeps the slices that it was charged for")


def _validate(review: Review, change: Change, afresh: bool) -> None:
    """A fault that was stored already must not block other updates."""
    try:
        validate(review, change.template, change.found)
    except Refused as refused:
        with suppress(Refused):
            if change.before and not afresh:
                validate(review, change.before, change.stored)
            review.refuse(refused.refusal)


def _give_back(review: Review, change: Change) -> None:
    _commit(review, change, plan_uncharge(review, change.intent))


def _leave_to_pods(review: Review, change: Change, must_rewrite: bool) -> None:
    """A template that is charged already stays so until its Pods roll anyway.

    One that is written whole is stored as it was sent, which restarts them, only if the settings ask for `pods`.
    """
    if must_rewrite and review.managed:
        check_pods(review, change.intent)
    if not change.stored.annotations:
        return
    if must_rewrite and not change.is_written_whole:
        _give_back(review, change)
    elif not must_rewrite and (not change.is_written_whole or review.settings.charge_deployments == AUTO):
        change.restore()


def _recharge(review: Review, change: Change, newly_queued: bool) -> None:
    old = change.old_intent
    if not change.request_changed and old and old.requests and _was_charged(review, change, newly_queued):
        change.restore()
        return
    intent = change.intent
    if old and old.record and not old.charged_gb:
        check_quota_resource(review, change.template, old.requests)
    check_offered(review, intent, old if change.stored.annotations and not change.has_left_its_models else None)
    plan = plan_charge(review, intent)
    _commit(review, change, plan)
    keep_workload_true(review, change, plan)
    for name in intent.in_resources:
        new, was = intent.requests.get(name), old and old.record and old.requests.get(name)
        if new and was and new.slices.keys() != was.slices.keys():
            review.warn(
                f"container {quoted(name)} now asks for {format_das_profiles(new.slices)}, "
                f"and no longer for {format_das_profiles(was.slices)}"
            )


def _commit(review: Review, change: Change, plan: Plan) -> None:
    """A field that the plan must leave alone goes back to what is stored, if the update merely lacks it."""
    for name, stored in change.stored.fields.items():
        if name not in plan.fields and review.backend.can_replace(name, change.found.fields.get(name)):
            plan.fields[name] = stored
    plan.commit()
    if review.kind.keeps_workload and not plan.intent.requests and change.old_intent:
        kept = change.template.pod_spec.get(RUNTIME_CLASS)
        if kept and change.old_intent.prior(review.settings).written.get(RUNTIME_CLASS) == kept:
            again = f"to be rid of it, {review.recreate}"
            review.warn(f"runtimeClassName {quoted(kept)} came with the slices, and Kueue holds it immutable; {again}")


def _was_charged(review: Review, change: Change, newly_queued: bool) -> bool:
    """Whether the stored template is charged. If it was in a queue already, the lower charge of 0.1.0 or DAS counts."""
    old = change.old_intent
    return old is not None and is_charged(old, review.backend, by_todays_price=newly_queued)


def _report_uncharged(review: Review, change: Change, newly_queued: bool) -> None:
    if not change.stored.annotations and not any(map(any, change.stored.resources)):
        return
    if is_left_to_pods(review.kind, change.stored) or _was_charged(review, change, newly_queued):
        return
    name, old = quoted(change.template.name), change.old_intent
    if newly_queued and old:
        check_offered(review, old)
    is_unseen = newly_queued and not (old and old.requests.keys() <= old.under_nvidia_names)
    if is_unseen or (old and review.queue != queue_of(review.old or {}) and _would_pass_for_no_gb(review, old)):
        raise Refused(
            Reason.NOT_CHARGED,
            review.root.path("metadata", "labels", QUEUE),
            f"pod set {name} asks for slices that Kueue would not see as GB, and its template cannot change",
            f"create the {review.kind.name} again with the label",
        )
    review.warn(f"the slices of pod set {name} are not charged; create the {review.kind.name} again to charge them")


def _would_pass_for_no_gb(review: Review, uncharged: Intent) -> bool:
    """A queue that caps a profile beside its quota in GB would admit that profile by its name alone."""
    covered = review.its_queue().covered
    profiles = (profile for request in uncharged.requests.values() for profile in request.slices)
    return review.settings.quota_resource in covered and any(p.nvidia_resource in covered for p in profiles)


def _warn_of_hidden_removal(review: Review, change: Change) -> None:
    """Helm's patch deletes a slice's key, which is not stored, and keeps no manifest on the object to show it.

    For Kubernetes' own kinds it puts back every key that its manifest still has, so one that is missing was deleted.
    """
    by_helm = review.request.field_manager.startswith("helm") and review.kind.group in ("apps", "batch")
    gained_whole = _with_whole_gpus(change.template) - _with_whole_gpus(change.before)
    suspects = [each.name for each in change.template.containers if by_helm or each.name in gained_whole]
    with suppress(Refused):
        for name in suspects:
            if (kept := change.intent.requests.get(name)) and name not in change.intent.in_resources:
                resource = GPU_MEMORY if kept.memory else next(iter(kept.slices)).nvidia_resource
                review.warn(
                    f"container {quoted(name)} still holds {format_das_profiles(kept.slices)}; "
                    f"if you meant to take that out, set {resource}: 0 in its limits"
                )


def _with_whole_gpus(template: Template | None) -> set[str]:
    return {each.name for each in template.containers if WHOLE_GPU in each.section("limits")} if template else set()
