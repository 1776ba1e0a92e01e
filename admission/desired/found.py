"""What the controller should store in `slicetoll-found`."""

from collections.abc import Collection, Iterable

import msgspec
from msgspec.structs import replace

from admission.inventory.found import Found, is_usable
from admission.inventory.kueue_config import KueueConfig
from admission.inventory.labels import das_profiles
from admission.inventory.nodes import Node
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import DEVICE_CLASSES, NODES, RESOURCE_SLICES
from handlers.core.settings import AUTO, LabelSelector
from handlers.kube.names import NAMESPACE_NAME
from handlers.kube.unstructured import Json

FOR_BACKEND = (NODES, RESOURCE_SLICES, DEVICE_CLASSES)


def is_open(found: Found) -> bool:
    """Whether the back end is still to be chosen. Stored workloads depend on it, so it is chosen once."""
    return found.backend == AUTO or found.is_provisional


def backend_for(nodes: Iterable[Node]) -> str:
    """DAS goes first, since NVIDIA's DRA driver may stand beside it for other GPUs.

    With neither, DRA stands in: what it charges in a template can also run on DAS, and not the other way round.
    """
    return "das" if any(map(das_profiles, nodes)) else "dra"


def with_allocator(found: Found, snapshot: Snapshot) -> Found:
    if backend_for(snapshot.all(NODES)) == "das":
        return replace(found, backend="das", is_provisional=False)
    dra = snapshot.settings.dra
    has_cards = any(part.driver == dra.driver and part.devices for part in snapshot.all(RESOURCE_SLICES))
    has_class = ("", dra.device_class_name) in snapshot.items(DEVICE_CLASSES)  # an autoscaler may have no Node now
    return replace(found, backend="dra", is_provisional=not has_cards and not has_class)


def with_kueues_scope(found: Found, kueue: KueueConfig, spared: Collection[str]) -> Found:
    """Unchanged if the selector is one with which Kueue cannot start."""
    requirements = [each for each in kueue.requirements if not _only_excludes(each, spared)]
    try:
        selector = msgspec.convert({"matchExpressions": requirements}, LabelSelector) if requirements else None
    except msgspec.ValidationError:
        return found
    wanted = replace(found, manage_jobs_without_queue_name=kueue.manages_all, managed_namespace_selector=selector)
    return wanted if is_usable(wanted) else found


def _only_excludes(requirement: Json, spared: Collection[str]) -> bool:
    """Whether it only excludes namespaces that we spare anyway. Each requirement costs a webhook for every kind."""
    by_name = requirement["key"] == NAMESPACE_NAME and requirement["operator"] == "NotIn"
    return by_name and all(name in spared for name in requirement["values"])
