"""A waiting Workload among the others of its ClusterQueue."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from admission.diagnosis.family import Family
from admission.diagnosis.stages.shortage import lacks_quota
from admission.diagnosis.stages.tried import tried_in_its_place
from admission.inventory.queues import StoredQueue
from admission.inventory.snapshot import Key, Snapshot
from admission.inventory.sources import LOCAL_QUEUES, WORKLOAD_MANIFESTS, WORKLOADS
from admission.inventory.workloads import Workload, is_waiting
from handlers.kube.objects import name_of, namespace_of


@dataclass(frozen=True)
class Line:
    snapshot: Snapshot
    key: Key
    cluster_queue: str

    @property
    def queue(self) -> StoredQueue | None:
        return self.snapshot.visible_queues.get(self.cluster_queue)

    @cached_property
    def waiting(self) -> list[Key]:
        """In Kueue's order."""
        local_queues = self.snapshot.items(LOCAL_QUEUES).items()
        leading_here = {key for key, each in local_queues if each.cluster_queue == self.cluster_queue}
        turns = {
            key: each.turn
            for key, each in self.snapshot.items(WORKLOADS).items()
            if each.waits_for_gb is not None and (key[0], each.local_queue) in leading_here
        }
        return sorted(turns, key=turns.__getitem__)

    @property
    def ahead(self) -> list[Key]:
        return self.waiting[: self.waiting.index(self.key)]

    def tried(self, key: Key) -> Key:
        """The Workload on which Kueue has written what this one needs."""
        manifest = self.snapshot.items(WORKLOAD_MANIFESTS).get(key)
        twin = manifest and tried_in_its_place(self.snapshot, manifest)
        its_key = (key[0], name_of(twin)) if twin else key
        return its_key if its_key in self.snapshot.items(WORKLOADS) else key

    def asks(self, key: Key) -> Workload:
        return self.snapshot.items(WORKLOADS)[self.tried(key)]

    def needs(self, key: Key) -> Counter[str]:
        return Counter(dict(self.asks(key).needs))


def lines_of(family: Family) -> Iterator[Line]:
    """For each of its Workloads that Kueue has found too little quota for, the first in turn first."""
    snapshot, local_queues = family.snapshot, family.local_queues or {}
    known = snapshot.known(WORKLOADS)
    keys = [(namespace_of(each), name_of(each)) for each in family.workloads if is_waiting(each)]
    # The two parts are listed one after the other, so a Workload may have been admitted or deleted in between.
    keys = [key for key in keys if key in known and known[key].waits_for_gb is not None]
    for key in sorted(keys, key=lambda key: known[key].turn):
        if local := local_queues.get(known[key].local_queue):
            line = Line(snapshot, key, local.cluster_queue)
            if lacks_quota(snapshot.items(WORKLOAD_MANIFESTS)[line.tried(key)]):
                yield line
