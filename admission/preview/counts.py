"""Why the number of a pod set's Pods is unknown. The webhook leaves a malformed count to the API server to refuse."""

from collections.abc import Iterator
from contextlib import suppress

from handlers import Context
from handlers.core.template.kind import keys, number
from handlers.kube.patch import Cursor, TooMany
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, dig

_IN_A_POD_SET = (
    "completions",
    "count",
    "instances",
    "leaderWorkerTemplate.size",
    "numOfHosts",
    "parallelism",
    "replicas",
    "spec.trainer.numNodes",
    "template.spec.completions",
    "template.spec.parallelism",
)
"""The fields from which the kinds work out a count."""
_DECLARED = keys("spec.components.*.podSets.*")
"""Where an AppWrapper says how many Pods a component of an unknown kind has."""


def malformed_counts(workload: Json, context: Context) -> Iterator[str]:
    """A warning for each."""
    kind, places = context.kinds.of(workload), []
    with suppress(TooMany):
        places += [each.cursor for each in kind.templates_of(workload) if each.count is None] if kind else []
        places += Cursor(workload, "", []).find(_DECLARED)
    for place in {each.pointer: each for each in places}.values():
        for field in map(keys, _IN_A_POD_SET):
            if number(place.data, *field) is None:
                value = quoted(dig(place.data, *field))
                yield f"{place.path(*field)} is {value}, which is not a count; write a whole number, with no quotes"
