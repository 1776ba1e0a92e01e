"""Whether the webhook's pods run the settings and the image that this controller has.

An install gives the webhook's container and the controller one revision, a hash of the two. The webhook's Deployment
then tells a controller where it stands. Of two controllers with different settings at most one has that revision, so
they cannot undo each other's work, and no lease is needed.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from enum import Enum
from typing import Any

from admission.cluster.reflector import Named
from admission.controller.reconciler import Pass, Reconciler, Report
from handlers.core.facts import Source
from handlers.kube.unstructured import Json, dig, items, text

_CONTAINER, _REVISION = "slicetoll", "SLICETOLL_REVISION"
_DRAIN = timedelta(seconds=10)
"""A Deployment does not count a pod that is stopping, and a server answers for 7 s after SIGTERM."""


class Phase(Enum):
    ABSENT = "does not exist, or has no slicetoll container"
    SUPERSEDED = "has other settings or another image than this controller"
    DOWN = "has no pod available"
    MIXED = "still has pods of an earlier revision"
    DRAINING = "has only just rolled out"
    SERVING = "has rolled out"


UNLESS_SUPERSEDED = frozenset(Phase) - {Phase.SUPERSEDED}


@dataclass(frozen=True, slots=True)
class _Deployment:
    revisions: tuple[str, ...]
    """One for each container of ours, which makes one or none."""
    available: bool
    mixed: bool
    progressed: datetime | None


def _read_deployment(deployment: Json) -> _Deployment:
    def count(field: str) -> int:
        return int(dig(deployment, "status", field) or 0)

    def revision(container: Json) -> str:
        return next((text(each, "value") for each in items(container, "env") if each["name"] == _REVISION), "")

    containers = items(deployment, "spec", "template", "spec", "containers")
    progress = (each for each in items(deployment, "status", "conditions") if each["type"] == "Progressing")
    is_seen = count("observedGeneration") >= deployment["metadata"]["generation"]
    return _Deployment(
        revisions=tuple(revision(container) for container in containers if container["name"] == _CONTAINER),
        available=count("availableReplicas") > 0,
        mixed=not is_seen or count("replicas") > count("updatedReplicas"),
        progressed=next((datetime.fromisoformat(each["lastUpdateTime"]) for each in progress), None),
    )


class Rollout:
    """With no Deployment to go by, as outside a cluster, the webhook is taken to be serving."""

    def __init__(self, namespace: str, name: str | None, revision: str) -> None:
        self._name, self._revision = name, revision
        kind = ("Deployment", "apps", ("v1",), "deployments", True, _read_deployment)
        self.sources = [Named(*kind, namespace, name)] if name else []

    def phase(self, cluster: Pass) -> Phase:
        if not self.sources:
            return Phase.SERVING
        deployment = cluster.items(self.sources[0]).get(self.sources[0].key)
        if deployment is None or not deployment.revisions:
            return Phase.ABSENT
        if self._revision not in deployment.revisions:
            return Phase.SUPERSEDED
        if not deployment.available:
            return Phase.DOWN
        if deployment.mixed:
            return Phase.MIXED
        is_recent = deployment.progressed and datetime.now(UTC) - deployment.progressed < _DRAIN
        return Phase.DRAINING if is_recent else Phase.SERVING

    def waiting(self, reconciler: str, phase: Phase) -> dict[str, Report]:
        summary = f"{reconciler} must wait: the webhook's Deployment {phase.value}"
        return {f"deployment/{self._name}": Report(summary, failed=phase is not Phase.DRAINING)}


@dataclass(frozen=True, slots=True)
class During:
    """A reconciler that rests in all other phases."""

    phases: Collection[Phase]
    rollout: Rollout
    reconciler: Reconciler

    @property
    def name(self) -> str:
        return self.reconciler.name

    @property
    def sources(self) -> Sequence[Source[Any]]:
        return [*self.rollout.sources, *self.reconciler.sources]

    async def reconcile(self, cluster: Pass) -> Mapping[str, Report]:
        if (phase := self.rollout.phase(cluster)) not in self.phases:
            return self.rollout.waiting(self.name, phase)
        return await self.reconciler.reconcile(cluster)
