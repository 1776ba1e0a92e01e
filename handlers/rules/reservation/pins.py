"""Pin each pod set to a class of GPU models, and note on the Workload what there was to choose from.

The note is the annotation `slicetoll.io/models`. With it the controller can tell, from the queues' status alone, that
a waiting Workload would now be pinned elsewhere. No price is ever taken from it.
"""

from functools import lru_cache

import msgspec

from handlers.core.facts import ResourceFlavor
from handlers.core.review.review import Review
from handlers.core.review.whole_gpus import nodes_of
from handlers.core.template.arithmetic import peak
from handlers.core.template.template import Template
from handlers.kube.objects import condition
from handlers.kube.quotas import UNIT, thousandths
from handlers.kube.unstructured import Json, text
from handlers.rules.reservation.pick import Ask, Offer, Picker
from handlers.rules.reservation.prices import PriceClass

NOTE = "slicetoll.io/models"
PINNED = "slicetoll.io/pinned"
"""The label of each Workload that has the note, so that those can be watched alone."""


class Note(msgspec.Struct, frozen=True, rename="camel"):
    cluster_queue: str
    pod_sets: tuple[Ask, ...]


def note_of(workload: Json | None) -> Note | None:
    """Workloads with the same note mostly share one object."""
    written = text(workload, "metadata", "annotations", NOTE)
    return _decode(written) if written else None


@lru_cache(maxsize=256)
def _decode(written: str) -> Note | None:
    try:
        note = msgspec.json.decode(written, type=Note)
    except (msgspec.DecodeError, RecursionError):
        return None
    is_whole = all(ask.offers and all(offer.flavors for offer in ask.offers) for ask in note.pod_sets)
    return note if is_whole else None


def is_preempting(workload: Json | None) -> bool:
    """Whether Kueue has stopped other jobs for it. They would have been stopped for nothing if it went elsewhere."""
    waits = condition(workload or {}, "QuotaReserved")
    return waits.get("reason") == "WaitingForPreemptedWorkloads" or "Pending the preemption" in text(waits, "message")


class Pins:
    def __init__(self, review: Review) -> None:
        self._review = review
        self._picker: Picker | None = None
        self._asks: list[Ask] = []

    def choose(self, pod_set: Template, classes: list[PriceClass]) -> PriceClass | None:
        if len(classes) < 2:
            return next(iter(classes), None)
        queue = self._review.its_queue()
        if not queue.quotas:
            return None
        self._picker = self._picker or Picker(queue.quotas, queue.cluster_queue)
        offers = tuple(self._offer(pod_set, each) for each in classes)
        count, fewest = pod_set.count, pod_set.cursor.data.get("minCount")
        ask = Ask(
            pod_set.name,
            1 if count is None else count,
            offers,
            self._pinned(pod_set),
            fewest if type(fewest) is int else 0,
        )
        picked = self._picker.pick(ask, stays=is_preempting(self._review.old)).offer
        self._asks.append(msgspec.structs.replace(ask, pinned=picked.models))
        return classes[offers.index(picked)]

    def write(self) -> None:
        wanted = {}
        if self._asks:
            note = Note(self._review.its_queue().cluster_queue, tuple(self._asks))
            wanted[NOTE] = msgspec.json.encode(note, order="deterministic").decode()
        if wanted or NOTE in self._review.annotations:
            self._review.root.update(("metadata", "annotations"), wanted, [NOTE])
            self._review.root.update(("metadata", "labels"), {PINNED: "true"} if wanted else {}, [PINNED])

    def _pinned(self, pod_set: Template) -> tuple[str, ...]:
        """A Workload that has changed its queue starts afresh."""
        note = note_of(self._review.object)
        if not note or note.cluster_queue != self._review.its_queue().cluster_queue:
            return ()
        return next((ask.pinned for ask in note.pod_sets if ask.name == pod_set.name), ())

    def _offer(self, pod_set: Template, priced: PriceClass) -> Offer:
        """CPUs and memory count too: a flavor that is out of those has no room either."""
        needs = {}
        for name in self._review.its_queue().resources_of(next(iter(priced.flavors))):
            if amount := _requested(pod_set, name) + priced.overhead.get(name, 0) * UNIT:
                needs[name] = amount
        without_nodes = tuple(name for name, flavor in priced.flavors.items() if not _has_nodes(flavor))
        return Offer(tuple(priced.models), tuple(priced.flavors), needs, without_nodes)


def _has_nodes(flavor: ResourceFlavor) -> bool:
    """One whose GPUs cannot be cut has no summary of its Nodes."""
    return bool(flavor.nodes) or any(each.whole and not each.cuttable and not each.gone for each in nodes_of(flavor))


def _requested(pod_set: Template, resource: str) -> int:
    amounts = {each.name: thousandths(each.amounts().get(resource)) or 0 for each in pod_set.containers}
    return peak(pod_set.containers, amounts)
