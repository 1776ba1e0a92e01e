"""The order in which the rules see an object."""

from typing import Any

from handlers.backends import das, dra
from handlers.context import Context
from handlers.core.decision import Decision
from handlers.core.refusal import Reason, Refusal
from handlers.core.review import Request, Review
from handlers.kube.unstructured import Json, dig
from handlers.rules import elastic, managed_by, pod_group, resize
from handlers.rules.charge import create, pod, update

_BACKENDS = {"das": das.finish, "dra": dra.finish}


def review(request: Request, context: Context) -> Decision:
    """Decide on a request that the caller is done with: `request.object` is edited in place.

    FactMissing from the context's facts passes through. Fetch the fact, then review a fresh copy.
    """
    kind = context.kinds.of(request.object)
    # Nothing may stand between an object and its deletion.
    if kind is None or (request.old and dig(request.old, "metadata", "deletionTimestamp")):
        return Decision()
    current = Review(request, kind, context)
    try:
        current.attempt(_STAGES[kind.stage], current)
    except RecursionError:  # cheaper than measuring every object's depth
        current.decision.refusals.append(Refusal(Reason.MALFORMED, "spec", "is nested too deeply", "flatten it"))
    except UnicodeEncodeError:  # no API server sends such text, but an embedder's YAML parser may
        current.decision.refusals.append(Refusal(Reason.MALFORMED, "spec", "holds invalid Unicode", "correct it"))

    decision = current.decision
    if context.settings.mode == "audit":
        return _audited(decision)
    return Decision(refusals=decision.refusals) if decision.refusals else decision


def decide(obj: Json, old: Json | None = None, context: Context | None = None, namespace: str = "default") -> Decision:
    """Decide on creating `obj`, or on updating `old` to it. Neither is changed."""
    return review(Request(_copy(obj), old, namespace), context or Context())


def _workload(current: Review) -> None:
    charge = create if current.old is None else update
    charge.apply(current, _BACKENDS[current.settings.backend])
    if current.decision.refusals:
        return  # the rules below compare charged templates
    if current.settings.backend == "dra" and current.managed:
        dra.check(current)
    managed_by.apply(current)
    elastic.apply(current)
    resize.apply(current)


def _pod(current: Review) -> None:
    misses_charge = current.old is None and pod_group.role_hash_misses_charge(current)
    pod.apply(current, _BACKENDS[current.settings.backend])
    if misses_charge and current.decision.patch:
        pod_group.split_role(current)


def _reservation(current: Review) -> None:
    if current.settings.backend == "dra":
        dra.price(current)


_STAGES = {"template": _workload, "pod": _pod, "reservation": _reservation}


def _audited(decision: Decision) -> Decision:
    warnings = [f"audit: would be refused: {refusal}" for refusal in decision.refusals]
    if decision.patch and not warnings:
        paths = ", ".join(ascii(operation["path"])[1:-1] for operation in decision.patch[:3])
        more = len(decision.patch) - 3
        warnings = [f"audit: would be patched at {paths}" + (f" and {more} more" if more > 0 else "")]
    return Decision(warnings=warnings + [f"audit: {warning}" for warning in decision.warnings])


def _copy(value: Any) -> Any:
    """Unlike deepcopy, this parts the maps that YAML anchors share."""
    if isinstance(value, dict):
        return {str(key): _copy(child) for key, child in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value
