"""An update leaves every template as it is stored, unless a GPU request or the queue label has changed."""

from contextlib import suppress

from handlers.core.das_annotation import format_das_profiles
from handlers.core.refusal import Reason, Refused
from handlers.core.review import Review, is_managed
from handlers.kube.names import QUEUE
from handlers.kube.quoting import quoted
from handlers.rules.charge.change import Change, template_changes
from handlers.rules.charge.rewrite import Backend, charge, check_profiles, uncharge


def apply(review: Review, backend: Backend) -> None:
    was_managed = is_managed(review.old or {}, review.settings)
    changes = template_changes(review)
    has_charge = any(edit.stored.annotations for edit in changes)
    if not (review.managed or was_managed or has_charge):
        return
    # A child has no label of its own, but its Pods run on its parent's charge.
    to_charge = review.managed or (has_charge and review.is_child)
    requeued = review.managed != was_managed
    rework = (requeued and not review.kind.frozen) or any(not edit.as_stored for edit in changes)
    for edit in changes:
        if to_charge:
            _validate_update(review, edit, requeued or rework)
        if not to_charge and rework and (edit.found.annotations or edit.stored.annotations):
            review.attempt(_give_back, review, edit)
        elif to_charge and rework:
            review.attempt(_recharge, review, edit, backend)
        else:
            edit.restore()
            if review.managed:
                review.attempt(_report_uncharged, review, edit, requeued)


def _validate_update(review: Review, edit: Change, afresh: bool) -> None:
    """A fault that was stored already must not block other updates."""
    with suppress(Refused):
        if edit.before and not afresh:
            edit.before.validate(edit.stored, review.settings)
        review.attempt(edit.template.validate, edit.found, review.settings)


def _give_back(review: Review, edit: Change) -> None:
    uncharge(review, edit.intent(review.settings))


def _recharge(review: Review, edit: Change, backend: Backend) -> None:
    settings = review.settings
    old = edit.old_intent(settings)
    if edit.as_stored and old and old.requests and old.is_charged(settings.backend):
        edit.restore()
        return
    intent = edit.intent(settings)
    check_profiles(review, intent, old if edit.stored.annotations else None)
    charge(review, intent, backend)
    for name in intent.in_resources:
        new, was = intent.requests.get(name), old and old.record and old.requests.get(name)
        if new and was and new.slices.keys() != was.slices.keys():
            review.warn(
                f"container {quoted(name)} now asks for {format_das_profiles(new.slices)}, "
                f"and no longer for {format_das_profiles(was.slices)}"
            )


def _report_uncharged(review: Review, edit: Change, newly_queued: bool) -> None:
    if not edit.stored.annotations and not any(map(any, edit.stored.resources)):
        return
    old = edit.old_intent(review.settings)
    if old and old.is_charged(review.settings.backend):
        return
    name = quoted(edit.template.name)
    if newly_queued and not (old and old.requests.keys() <= old.plain):
        raise Refused(
            Reason.NOT_CHARGED,
            review.root.path("metadata", "labels", QUEUE),
            f"pod set {name} asks for slices that Kueue would not see, and its template cannot change",
            f"create the {review.kind.name} again with the label",
        )
    review.warn(f"the slices of pod set {name} are not charged; create the {review.kind.name} again to charge them")
