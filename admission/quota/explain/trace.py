"""All that `explain` has read about one object. None stands for what the account may not see."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from handlers import Context
from handlers.kube.unstructured import Json


@dataclass(slots=True)
class Trace:
    context: Context
    subject: Json
    owners: Sequence[Json] = ()
    """The nearest comes first."""
    workloads: Sequence[Json] | None = None
    pods: Sequence[Json] | None = None
    refusals: Sequence[Json] = ()
    """The FailedCreate events of the subject and of what it has made."""
    local_queues: Sequence[Json] | None = None
    claims: Sequence[Json] = ()

    # Read only where a Workload or a Pod waits.
    cluster_queues: Sequence[Json] = ()
    admission_checks: Sequence[Json] = ()
    other_workloads: Sequence[Json] = ()
    """Of the whole cluster, or else of the namespace."""
    nodes: Sequence[Json] = ()
    unqueued_pods: Sequence[Json] = ()


@dataclass(slots=True)
class Verdict:
    sentences: list[str] = field(default_factory=list)
    remedy: str = ""
    """Empty if nothing is stuck."""
