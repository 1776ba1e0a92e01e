"""The Nodes that can take a Pod, each with the slices that it offers."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from admission.cluster.reader import NODES, RESOURCE_SLICES
from admission.doctor.snapshot import Snapshot
from handlers import Context
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.objects import labels_of, name_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, dig, items, mapping, text


@dataclass(frozen=True, slots=True)
class Node:
    name: str
    labels: Json
    resources: frozenset[str]
    """Those of which it has any to allocate."""
    profiles: frozenset[Profile]

    def has_labels(self, labels: Json) -> bool:
        return labels.items() <= self.labels.items()


def read_nodes(snapshot: Snapshot, context: Context) -> list[Node]:
    backend, nodes = context.backend, []
    devices = defaultdict(set)
    for spec, _, profile in slice_devices(snapshot, context) if backend.uses_claims else ():
        devices[text(spec, "nodeName")].add(profile)
    for node in filter(_takes_pods, snapshot.list(NODES)):
        allocatable = mapping(node, "status", "allocatable")
        resources = frozenset(name for name, amount in allocatable.items() if parse_quantity(amount))
        prefix = backend.device_prefix
        named = (parse_profile(name.removeprefix(prefix)) for name in resources if prefix and name.startswith(prefix))
        profiles = frozenset(filter(None, named)) | devices[name_of(node)]
        nodes.append(Node(name_of(node), labels_of(node), resources, profiles))
    return nodes


def slice_devices(snapshot: Snapshot, context: Context) -> Iterator[tuple[Json, str, Profile]]:
    """Each of the DRA driver's devices that is a slice: the spec of its ResourceSlice, its name and its profile."""
    driver = context.settings.dra.driver
    for spec in (mapping(each, "spec") for each in snapshot.list(RESOURCE_SLICES)):
        for device in items(spec, "devices") if spec.get("driver") == driver else ():
            attributes = mapping(device, "attributes")
            name = text(attributes, "profile", "string") or text(attributes, f"{driver}/profile", "string")
            if profile := parse_profile(name):
                yield spec, text(device, "name"), profile


def _takes_pods(node: Json) -> bool:
    is_down = any(dig(c, "type") == "Ready" and dig(c, "status") != "True" for c in items(node, "status", "conditions"))
    return not is_down and not dig(node, "spec", "unschedulable")
