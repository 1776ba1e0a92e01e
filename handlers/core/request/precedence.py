"""Whose word counts, when a template's resources and our record disagree.

Many write between a user's manifest and the Pod, and their writes look alike. So what counts depends on the stage:

| Stage                       | Counts        | Because                                                              |
|-----------------------------|---------------|----------------------------------------------------------------------|
| A workload, or a user's Pod | The resources | The user is writing. The record speaks for containers that name none.|
| A job that is being stopped | What's stored | Kueue puts back the annotations of its Workload, which may be older. |
| A Pod made from a template  | The record    | We took every slice out of the template. One that shows up now comes |
|                             |               | from a LimitRange, a runtime or another webhook.                     |

On a Pod a count of 0 is never anyone's request: it is how a LimitRange says "none unless asked for".
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from handlers.core.template.kind import Kind
from handlers.gpu.profile import Slices
from handlers.kube.names import DAS_SLICE, GPU_MEMORY, LIMIT_RANGER, NVIDIA_SLICE, POD_SET, SPARK_ROLE
from handlers.kube.objects import controller_of
from handlers.kube.unstructured import Json, follow, mapping, text


class ReadOptions(NamedTuple):
    """What is known of a template beyond its own fields."""

    derived: bool = False
    """It was copied from a charged template, and cannot see the fallbacks of the workload around that."""
    is_pod: bool = False
    """Or is read as one: its zeros ask for nothing, and its devices may be our own."""
    record_wins: bool = False
    """Provided that a charge or a claim stands behind the record."""
    awaits_charge: bool = False
    """Another webhook has yet to add the containers' resources, so the record wins without them."""
    chooses_again: bool = False
    """The profiles on record for a request by memory no longer hold."""
    taken_out: frozenset[str] = frozenset()
    """Containers whose request an update has removed."""
    merging: frozenset[str] = frozenset()
    """Containers whose slices are added to those on record, and do not replace them."""
    annotations: Json | None = None
    """Ours as they were stored, where an update has erased them."""
    hints: Mapping[str, Slices] = MappingProxyType({})
    """An update's requests, which may tell whose the slices in DAS's annotation are."""


AS_WRITTEN = ReadOptions()
CHILD = ReadOptions(derived=True)
OWN_POD = ReadOptions(derived=True, is_pod=True)
FROM_TEMPLATE = ReadOptions(derived=True, is_pod=True, record_wins=True)
_SPARK_POD = ReadOptions(derived=True, is_pod=True, record_wins=True, awaits_charge=True)


def is_from_template(pod: Json) -> bool:
    labels = mapping(pod, "metadata", "labels")
    return POD_SET in labels or SPARK_ROLE in labels or controller_of(pod) is not None


def new_pod_options(pod: Json) -> ReadOptions:
    if SPARK_ROLE in mapping(pod, "metadata", "labels"):
        return _SPARK_POD
    # The API server runs its LimitRanger again after our patch, and then calls us with the defaults back in.
    defaulted = text(pod, "metadata", "annotations", LIMIT_RANGER)
    has_defaults = any(name in defaulted for name in (NVIDIA_SLICE, DAS_SLICE, GPU_MEMORY)) if defaulted else False
    return FROM_TEMPLATE if has_defaults or is_from_template(pod) else OWN_POD


def is_being_suspended(kind: Kind, obj: Json, old: Json) -> bool:
    """The one write in which Kueue restores the templates of a job whose request can change."""
    return bool(kind.suspend and follow(obj, kind.suspend) and not follow(old, kind.suspend))
