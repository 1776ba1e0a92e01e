"""The order in which the rules see an object."""

from typing import Any

from handlers.backends.placeholders import placeholders_in
from handlers.context import Context
from handlers.core.decision import Decision
from handlers.core.facts import Facts
from handlers.core.refusal import Reason, Refusal
from handlers.core.review.review import Review
from handlers.core.review.subject import Request
from handlers.core.template.template import Template
from handlers.kube.names import HOLDS, RECORD
from handlers.kube.objects import is_being_deleted, queue_of
from handlers.kube.patch import TooMany
from handlers.kube.unstructured import Json, mapping
from handlers.rules import elastic, managed_by, missing_queue, pack, pod_group, resize, rollout, unqueued
from handlers.rules.charge import create, pod, prebuilt, unserved, update
from handlers.rules.claims import own_templates, placeholder, validate, whole
from handlers.rules.reservation import workload


def review(request: Request, context: Context, facts: Facts | None = None) -> Decision:
    """Decide on a request that the caller is done with: `request.object` is edited in place.

    `facts` stand in for the context's. FactMissing from them passes through: fetch the fact, then review a fresh copy.
    """
    kind = context.kinds.of(request.object)
    if kind is None or request.namespace in context.settings.exempt_namespaces:
        return Decision()
    if request.old and is_being_deleted(request.old):  # nothing may stand in the way of deletion
        return Decision()
    current = Review(request, kind, context, context.facts if facts is None else facts)
    decision, enforced = current.decision, context.settings.mode == "enforce" or kind.stage == "claim"
    keeps_charge = False
    try:
        current.read_templates()
        keeps_charge = not enforced and _stems_from_a_charge(current)
        current.attempt(_STAGES[kind.stage], current)
    except TooMany as error:
        if not _is_harmless(current):
            decision.refusals.append(Refusal.of(error))
    except RecursionError:  # cheaper than measuring every object's depth
        decision.refusals.append(Refusal(Reason.MALFORMED, "spec", "is nested too deeply", "flatten it"))
    except UnicodeEncodeError:  # no API server sends such text, but an embedder's YAML parser may
        decision.refusals.append(Refusal(Reason.MALFORMED, "spec", "holds invalid Unicode", "correct it"))

    if decision.refusals:
        return (
            Decision(refusals=decision.refusals) if enforced else _audited(decision, keeps_charge and bool(request.old))
        )
    return decision if enforced or keeps_charge else _audited(decision)


def decide(obj: Json, old: Json | None = None, context: Context | None = None, namespace: str = "default") -> Decision:
    """Decide on creating `obj`, or on updating `old` to it. Neither is changed."""
    return review(Request(_copy(obj), old, namespace), context or Context())


def _template(current: Review) -> None:
    (create if current.old is None else update).apply(current)
    if current.decision.refusals:
        return  # the rules below compare charged templates
    unserved.apply(current)
    if current.backend.uses_claims:
        own_templates.apply(current)
        if current.managed:
            validate.apply(current)
    prebuilt.check(current)
    unqueued.apply(current)
    missing_queue.apply(current)
    managed_by.apply(current)
    elastic.apply(current)
    resize.apply(current)
    rollout.apply(current)


def _pod(current: Review) -> None:
    misses_charge = has_slices = False
    if current.old is None:
        misses_charge = pod_group.role_hash_misses_charge(current)
        has_slices = pod.create(current)
    else:
        pod.update(current)
    unserved.apply(current)
    if current.backend.uses_claims:
        own_templates.apply(current)
        whole.apply(current)
        placeholder.require(current)
    else:
        placeholder.refuse(current)
    prebuilt.check(current)
    unqueued.apply(current)
    missing_queue.apply(current)
    if misses_charge and current.decision.patch:
        pod_group.apply(current)
    if has_slices and current.settings.pack:
        pack.apply(current)


def _reservation(current: Review) -> None:
    prebuilt.charge(current)
    if current.backend.uses_claims:
        own_templates.apply(current)
    workload.apply(current)
    elastic.let_copy_shrink(current)
    if current.backend.uses_claims:
        placeholder.require(current)


def _unknown_to_kueue(current: Review) -> None:
    unserved.apply(current)
    unqueued.apply(current)


_STAGES = {
    "template": _template,
    "pod": _pod,
    "reservation": _reservation,
    "claim": placeholder.fill,
    "unqueued": _unknown_to_kueue,
}


def _is_harmless(current: Review) -> bool:
    """Whether an object that is too large to read can be let through unread."""
    if old := current.old:
        return bool(old.get("spec") == current.object.get("spec") and queue_of(old) == current.queue)
    return current.kind.stage == "template" and not current.managed and current.settings.unqueued in ("allow", "auto")


def _stems_from_a_charge(current: Review) -> bool:
    """Whether an audit must still act: what was charged before it began can neither be applied nor run without us."""

    def is_ours(template: Template) -> bool:
        has_record = RECORD in template.annotations or template.carried_record() is not None
        is_held = not mapping(template.pod_spec, "overhead").keys().isdisjoint(HOLDS)
        return (
            has_record or is_held or current.backend.names_claims(template) or bool(placeholders_in(template.pod_spec))
        )

    if current.old is not None:
        return any(map(is_ours, current.old_templates))
    is_derived = current.kind.stage == "reservation" or current.owner is not None
    return (is_derived or current.is_counted_from_template) and any(map(is_ours, current.templates))


def _audited(decision: Decision, keeps_patch: bool = False) -> Decision:
    warnings = [f"audit: would be refused: {refusal}" for refusal in decision.refusals]
    if decision.patch and not warnings:
        paths = ", ".join(ascii(operation["path"])[1:-1] for operation in decision.patch[:3])
        more = len(decision.patch) - 3
        warnings = [f"audit: would be patched at {paths}" + (f" and {more} more" if more > 0 else "")]
    audited = Decision(refusals=decision.refusals) if decision.refusals else decision
    warnings += [f"audit: {warning}" for warning in decision.warnings]
    return Decision(decision.patch if keeps_patch else [], warnings=warnings, audited=audited)


def _copy(value: Any) -> Any:
    """Unlike deepcopy, this parts the maps that YAML anchors share."""
    if isinstance(value, dict):
        return {str(key): _copy(child) for key, child in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value
