"""Outcomes as a program reads them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from admission.documents.manifests import dump
from admission.preview.outcome import Outcome
from handlers.kube.unstructured import text


def as_yaml(outcomes: Sequence[Outcome]) -> str:
    return dump(outcome.result for outcome in outcomes)


def as_json(outcomes: Sequence[Outcome]) -> str:
    """Like kubectl: the object if there is one, else a List."""
    objects = [outcome.result for outcome in outcomes]
    return _json(objects[0] if len(objects) == 1 else {"apiVersion": "v1", "kind": "List", "items": objects})


def as_patch(outcomes: Sequence[Outcome]) -> str:
    return _json([_entry(outcome) for outcome in outcomes])


MANIFESTS: dict[str, Callable[[Sequence[Outcome]], str]] = {"yaml": as_yaml, "json": as_json}


def _entry(outcome: Outcome) -> dict[str, Any]:
    obj, decision = outcome.manifest, outcome.decision
    return {
        "apiVersion": obj["apiVersion"],
        "kind": obj["kind"],
        "namespace": text(obj, "metadata", "namespace") or None,
        "name": text(obj, "metadata", "name") or None,
        "allowed": decision.allowed,
        "patch": outcome.patch,
        "refusals": [asdict(refusal) for refusal in decision.refusals],
        "warnings": decision.warnings,
        "prerequisites": outcome.prerequisites,
        "resize": outcome.comparison and asdict(outcome.comparison),
    }


def _json(value: Any) -> str:
    return json.dumps(value, indent=2) + "\n"  # ASCII only, so no control character reaches a terminal
