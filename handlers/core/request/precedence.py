"""Whose word counts, when a template's resources and our record disagree.

Many write between a user's manifest and the Pod, and their writes look alike. So what counts depends on where the
template comes from, and each `Origin` below is one row of that table:

- In a workload, or a user's own Pod, the user is writing. The resources count, and the record speaks only for
  containers that name none.
- From a Pod's template we took every slice out. One that shows up now comes from a LimitRange, a runtime or another
  webhook. So the record counts, provided that a charge or a claim stands behind it.
- Spark's webhook adds a Pod's resources after our first pass, so there the record counts with nothing behind it.

On a Pod a count of 0 is never anyone's request: it is how a LimitRange says "none unless asked for".
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from handlers.gpu.profile import Slices
from handlers.gpu.request import SliceRequest
from handlers.kube.names import DAS_SLICE, GPU_MEMORY, LIMIT_RANGER, NVIDIA_SLICE, POD_SET, SPARK_ROLE
from handlers.kube.objects import controller_of, labels_of
from handlers.kube.unstructured import Json, text


class Origin(NamedTuple):
    counts: Literal["resources", "paid record", "record"]
    is_pod: bool
    """Whether it is read as a Pod, where a count of 0 asks for nothing, and we may have written the devices."""
    is_copy: bool
    """Whether it was made from a charged template. A copy lacks its workload's fallbacks, so the record gives them."""

    @property
    def record_wins(self) -> bool:
        return self.counts != "resources"


# fmt: off
AS_WRITTEN    = Origin("resources",   is_pod=False, is_copy=False)
CHILD         = Origin("resources",   is_pod=False, is_copy=True)
OWN_POD       = Origin("resources",   is_pod=True,  is_copy=True)
FROM_TEMPLATE = Origin("paid record", is_pod=True,  is_copy=True)
SPARK_POD     = Origin("record",      is_pod=True,  is_copy=True)
# fmt: on


class Update(NamedTuple):
    """What only the other version of an updated template can tell."""

    taken_out: frozenset[str] = frozenset()
    """Containers whose request the update has removed."""
    merging: frozenset[str] = frozenset()
    """Containers whose slices are added to those on record, and do not replace them."""
    erased: Json | None = None
    """Our annotations as they were stored, if the update has erased them."""
    hints: Mapping[str, Slices] = MappingProxyType({})
    """The other version's requests, which may tell which container has which slice of DAS's annotation."""


NO_UPDATE = Update()


def settle(recorded: SliceRequest | None, written: SliceRequest, origin: Origin, merges: bool) -> SliceRequest:
    """The request of a container whose resources count."""
    if recorded is None:
        return written
    if recorded.memory:  # the profile that was chosen for it stays, whatever the settings say now
        is_our_choice = origin.is_pod and written.slices == recorded.slices
        is_the_same = (written.memory, written.count) == (recorded.memory, recorded.count)
        return recorded if is_the_same or is_our_choice else written
    return SliceRequest(recorded.slices | written.slices) if merges and written.slices else written


def is_from_template(pod: Json) -> bool:
    labels = labels_of(pod)
    return POD_SET in labels or SPARK_ROLE in labels or controller_of(pod) is not None


def origin_of_new_pod(pod: Json) -> Origin:
    if SPARK_ROLE in labels_of(pod):
        return SPARK_POD
    # The API server runs its LimitRanger again after our patch, and then calls us with the defaults back in.
    defaulted = text(pod, "metadata", "annotations", LIMIT_RANGER)
    has_defaults = any(name in defaulted for name in (NVIDIA_SLICE, DAS_SLICE, GPU_MEMORY)) if defaulted else False
    return FROM_TEMPLATE if has_defaults or is_from_template(pod) else OWN_POD
