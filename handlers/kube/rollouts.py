"""A Deployment's rolling update, by Kubernetes' arithmetic."""

from math import ceil, floor

import orjson

from handlers.kube.unstructured import Json, dig, text


def most_unavailable(deployment: Json) -> int | None:
    """How many old Pods may stop before a new one is ready. None if they all stop first."""
    if text(deployment, "spec", "strategy", "type") == "Recreate":
        return None
    unavailable = floor(_pods(deployment, "maxUnavailable"))
    return unavailable if unavailable or ceil(_pods(deployment, "maxSurge")) else 1


def without_surge(unavailable: int) -> str:
    """A patch for kubectl."""
    rolling = {"maxSurge": 0, "maxUnavailable": unavailable}
    return orjson.dumps({"spec": {"strategy": {"rollingUpdate": rolling}}}).decode()


def _pods(deployment: Json, field: str) -> float:
    given, replicas = dig(deployment, "spec", "strategy", "rollingUpdate", field), dig(deployment, "spec", "replicas")
    if isinstance(given, int):
        return given
    written = given.removesuffix("%") if isinstance(given, str) else ""
    percent = int(written) if written.isdecimal() and len(written) < 10 else 25
    return percent * (replicas if isinstance(replicas, int) else 1) / 100
