"""What becomes of one manifest."""

from copy import deepcopy
from dataclasses import dataclass, field

import jsonpatch

from handlers import Comparison, Decision, PodSet
from handlers.kube.unstructured import Json


@dataclass(frozen=True, slots=True)
class Charge:
    """What one pod set asks for, and where Kueue counts it."""

    pod_set: PodSet
    queue: str
    is_queued: bool
    """Whether Kueue manages it, as it can without a queue's name under `manageJobsWithoutQueueName`."""


@dataclass(slots=True)
class Outcome:
    manifest: Json
    origin: str
    before: Json
    """The manifest or, for an update, what is stored."""
    after: Json
    """What would be stored."""
    decision: Decision = field(default_factory=Decision)
    patch: list[Json] = field(default_factory=list)
    """The patch against the manifest. Unlike the decision's, it includes the default queue's label."""
    charges: list[Charge] = field(default_factory=list)
    comparison: Comparison | None = None
    notes: list[str] = field(default_factory=list)
    children: list[tuple[str, "Outcome"]] = field(default_factory=list)
    """What controllers will make from it, each with words for it: "each Pod of pod set main"."""

    @property
    def result(self) -> Json:
        """The manifest, ready to be applied."""
        return patched(self.manifest, self.patch)

    @property
    def prerequisites(self) -> list[Json]:
        """Its own and its children's, each once."""
        decisions = [self.decision, *(child.decision for _, child in self.children)]
        return list({t["metadata"]["name"]: t for d in decisions for t in d.prerequisites}.values())


def patched(obj: Json, patch: list[Json]) -> Json:
    # The library inserts the patch's own values, and later operations would then edit them.
    result: Json = jsonpatch.apply_patch(obj, deepcopy(patch)) if patch else obj
    return result
