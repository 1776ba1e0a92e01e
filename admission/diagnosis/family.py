"""Who made what. Owner references are the only link that every kind has."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from admission.inventory.capacity import Inventory
from admission.inventory.events import Event
from admission.inventory.queues import LocalQueue, StoredQueue
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import CLUSTER_QUEUES, EVENTS, FLAVORS, LOCAL_QUEUES
from handlers import Context
from handlers.kube.objects import controller_of, namespace_of, uid_of
from handlers.kube.unstructured import Json, items, text


@dataclass(frozen=True, slots=True)
class Family:
    """One object, with those above and below it that the account may see."""

    snapshot: Snapshot
    subject: Json
    owners: Sequence[Json]
    """The nearest comes first."""
    workloads: Sequence[Json]
    pods: Sequence[Json]
    events: Sequence[Event]
    """The warnings of the subject, and of what it has made."""

    @property
    def lineage(self) -> list[Json]:
        return [self.subject, *self.owners]

    @property
    def context(self) -> Context:
        return self.snapshot.context

    @property
    def inventory(self) -> Inventory | None:
        return self.snapshot.cards if self.snapshot.has_inventory else None

    @property
    def local_queues(self) -> dict[str, LocalQueue] | None:
        """Those of its namespace. None if the account may not list them."""
        if not self.snapshot.has(LOCAL_QUEUES):
            return None
        found = self.snapshot.items(LOCAL_QUEUES).items()
        return {name: each for (namespace, name), each in found if namespace == namespace_of(self.subject)}

    def queue_behind(self, local_queue: str) -> StoredQueue | None:
        local = self.snapshot.known(LOCAL_QUEUES).get((namespace_of(self.subject), local_queue))
        is_known = self.snapshot.has(CLUSTER_QUEUES, FLAVORS)
        return self.snapshot.queues.get(local.cluster_queue) if local and is_known else None


class Owners:
    def __init__(self, objects: Iterable[Json], events: Iterable[Event] = ()) -> None:
        self._by_uid = {uid_of(obj): obj for obj in objects}
        self._children: dict[str, list[Json]] = defaultdict(list)
        for obj in self._by_uid.values():
            for reference in references(obj):
                self._children[text(reference, "uid")].append(obj)
        self.events: dict[str, list[Event]] = defaultdict(list)
        """By the UID of their object."""
        for event in events:
            self.events[text(event.regarding, "uid")].append(event)

    def controllers(self, obj: Json) -> Iterator[tuple[str, Json | None]]:
        """Each one's UID, nearest first. The last comes without its object if that is of a kind we do not read."""
        seen, owner = {uid_of(obj)}, obj
        while (uid := text(controller_of(owner), "uid")) and uid not in seen:
            seen.add(uid)
            yield uid, self._by_uid.get(uid)
            owner = self._by_uid.get(uid, {})

    def known_controllers(self, obj: Json) -> list[Json]:
        return [owner for _, owner in self.controllers(obj) if owner]

    def parents(self, obj: Json) -> list[Json]:
        """Its owners, whether they control it or not. Each Pod of a group owns the group's Workload."""
        return [self._by_uid[uid] for each in references(obj) if (uid := text(each, "uid")) in self._by_uid]

    def children(self, obj: Json) -> list[Json]:
        return self._children.get(uid_of(obj), [])


def references(obj: Json) -> list[Json]:
    return items(obj, "metadata", "ownerReferences")


@lru_cache(maxsize=1)
def owners_in(snapshot: Snapshot) -> Owners:
    return Owners(snapshot.manifests(), snapshot.known(EVENTS).values())


def family_of(snapshot: Snapshot, subject: Json) -> Family:
    index = owners_in(snapshot)
    owners = _reached([subject], index.parents)[1:]
    made = _reached(index.parents(subject) if subject["kind"] == "Workload" else [subject], index.children)
    # A Pod or a child job shares the Workload of an owner.
    shared = [child for owner in owners for child in index.children(owner)]
    workloads = _of_kind("Workload", [subject]) or _of_kind("Workload", made) or _of_kind("Workload", shared)
    events = [event for each in made for event in index.events.get(uid_of(each), ())]
    return Family(snapshot, subject, owners, workloads, _of_kind("Pod", made), events)


def _reached(start: list[Json], step: Callable[[Json], list[Json]]) -> list[Json]:
    """These, and all that can be reached from them, the nearest first."""
    found, pending = {uid_of(each): each for each in start}, list(start)
    for each in pending:
        for other in step(each):
            if uid_of(other) not in found:
                found[uid_of(other)] = other
                pending.append(other)
    return [*found.values()]


def _of_kind(kind: str, objects: Iterable[Json]) -> list[Json]:
    return [each for each in objects if each["kind"] == kind]
