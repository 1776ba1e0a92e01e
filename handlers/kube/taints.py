"""Taints and tolerations."""

from collections.abc import Sequence
from typing import Any

from handlers.kube.unstructured import Json, text


def untolerated(taints: Sequence[Json], tolerations: Sequence[Any]) -> tuple[Json, ...]:
    """The taints that keep a Pod with these tolerations away."""
    repelling = (taint for taint in taints if text(taint, "effect") in ("NoSchedule", "NoExecute"))
    return tuple(taint for taint in repelling if not any(tolerates(each, taint) for each in tolerations))


def tolerates(toleration: Any, taint: Json) -> bool:
    if any(text(toleration, field) not in ("", text(taint, field)) for field in ("key", "effect")):
        return False
    return text(toleration, "operator") == "Exists" or text(toleration, "value") == text(taint, "value")
