"""All that `explain` has read about one object. None stands for what the account may not see."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from admission.inventory.capacity import Inventory
from admission.inventory.holdings import Claim, Holding
from admission.inventory.queues import Queue
from handlers import Context
from handlers.kube.objects import namespace_of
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
    claim_refusals: Sequence[Json] = ()
    """The FailedResourceClaimCreation events of the namespace."""
    local_queues: Sequence[Json] | None = None
    claims: Sequence[Claim] = ()

    # Read only where a Workload or a Pod waits.
    queues: Sequence[Queue] = ()
    admission_checks: Sequence[Json] = ()
    other_workloads: Sequence[Json] = ()
    """Of the whole cluster, or else of the namespace."""
    inventory: Inventory | None = None
    facts: Sequence[Json] = ()
    """The queues and flavors as they are stored."""
    holdings: Sequence[Holding] | None = None

    def queue_behind(self, local_queue: str) -> Queue | None:
        key = (namespace_of(self.subject), local_queue)
        return next((each for each in self.queues if key in each.local_queues), None)


@dataclass(slots=True)
class Diagnosis:
    sentences: list[str] = field(default_factory=list)
    remedy: str = ""
    """Empty if nothing is stuck."""
