"""What to record on a ClusterQueue, and what the last record shows that someone has edited since."""

from collections.abc import Iterator
from datetime import datetime

from admission.desired.amounts import quantity
from admission.desired.limits import BORROWING, for_record, from_record, limits_in
from admission.desired.queues import Allotment
from admission.desired.sharing import Sharing
from admission.inventory.queues import Groups, StoredQueue
from admission.inventory.records import QueueRecord
from admission.inventory.terms import CAPS, LEND, MAX, MIN, SHARE
from handlers.kube.names import NVIDIA_SLICE
from handlers.kube.unstructured import content_hash


def queue_record(shared: Sharing, name: str, allotment: Allotment, now: datetime) -> QueueRecord:
    (terms, since), groups = shared.terms_since(name, now), allotment.quotas
    stranded = {flavor.name: dict(shared.teams[name].load(flavor.name).stranded) for flavor in shared.flavors}
    return QueueRecord(
        terms=dict(terms),
        since=since,
        quota=_hash(groups),
        limits=for_record(limits_in(groups)),
        given_limits=for_record(allotment.given_limits),
        stranded={flavor: amounts for flavor, amounts in stranded.items() if amounts},
    )


def undone_edits(queue: StoredQueue, allotment: Allotment) -> Iterator[str]:
    """Each says what the allotment takes back, and what to write instead."""
    groups, record = allotment.quotas, queue.record
    if record and _hash(queue.groups) not in (record.quota, _hash(groups)):
        yield (
            "its nominal quota, flavors or resources were edited, and are put back;"
            f" set them by the annotations {SHARE}, {MIN}, {MAX} and {CAPS}"
        )
    stored, wanted, written = limits_in(queue.groups), limits_in(groups), from_record(record.limits if record else ())
    for key in sorted(stored.keys() | written.keys()):
        flavor, resource, field = key
        is_edited = stored.get(key) != written.get(key) and resource in queue.quotas.get(flavor, ())
        if is_edited and stored.get(key) != wanted.get(key) and (record or key in allotment.given_limits):
            annotation = LEND if field != BORROWING else CAPS if resource.startswith(NVIDIA_SLICE) else MAX
            now = f"is held to {quantity(resource, wanted[key])}" if key in wanted else "has no quota to apply to"
            yield f"the {field} of {resource} in {flavor} {now}; see the annotation {annotation}"


def _hash(groups: Groups) -> str:
    nominal = [[[flavor, {name: q.nominal for name, q in quotas.items()}] for flavor, quotas in g] for g in groups]
    return content_hash(nominal, 16)
