"""The little that is kept of a ResourceFlavor."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from admission.inventory.nodes import CPU_ONLY
from admission.inventory.records import FLAVOR_RECORD, FlavorRecord, read_record
from admission.inventory.taints import Taint
from handlers.core.found_cards import FOUND_CARDS, Models, read_cards
from handlers.core.gpu_nodes import GPU_NODES, GpuNodes, read_gpu_nodes
from handlers.kube.names import NODE_SUMMARY
from handlers.kube.objects import name_of, uid_of
from handlers.kube.unstructured import Json, items, mapping, text

CPU_FLAVOR = "cpu-only"
MAX_NODES = "slicetoll.io/max-nodes"
"""The annotation with the number of Nodes that an autoscaler may give the flavor."""
MOST_NODES = 5000


@dataclass(frozen=True, slots=True)
class StoredFlavor:
    api_version: str
    name: str
    uid: str
    version: str
    node_labels: Mapping[str, str]
    taints: frozenset[Taint]
    tolerations: Sequence[Json]
    is_topology_aware: bool
    summary: str
    last_node: FlavorRecord | None
    given_max_nodes: str | None
    models: Models | None = None
    gpu_nodes: tuple[GpuNodes, ...] = ()

    @property
    def max_nodes(self) -> int | None:
        """None if it is not given, or is not a number up to MOST_NODES."""
        given = (self.given_max_nodes or "").strip()
        return int(given) if re.fullmatch("[0-9]{1,4}", given) and int(given) <= MOST_NODES else None

    @property
    def bad_max_nodes(self) -> str | None:
        """What is written, if it cannot be used."""
        return self.given_max_nodes if self.max_nodes is None else None

    def takes(self, taints: Iterable[Taint]) -> bool:
        """Whether every Pod that Kueue admits to it tolerates these."""
        return all(each in self.taints or any(map(each.is_tolerated_by, self.tolerations)) for each in taints)

    def model(self, label: str) -> str | None:
        """Its GPU model, which is empty for Nodes without GPUs. None if slicetoll would not have made the flavor."""
        model = self.node_labels.get(label, "")
        is_named_so = re.fullmatch(f"{flavor_name(model)}(-x)*", self.name)
        return model if is_named_so and self.node_labels == flavor_labels(model, label) else None


def read_flavor(flavor: Json) -> StoredFlavor:
    annotations = mapping(flavor, "metadata", "annotations")
    return StoredFlavor(
        api_version=text(flavor, "apiVersion"),
        name=name_of(flavor),
        uid=uid_of(flavor),
        version=text(flavor, "metadata", "resourceVersion"),
        node_labels=mapping(flavor, "spec", "nodeLabels"),
        taints=frozenset(map(Taint.of, items(flavor, "spec", "nodeTaints"))),
        tolerations=items(flavor, "spec", "tolerations"),
        is_topology_aware=bool(text(flavor, "spec", "topologyName")),
        summary=text(annotations, NODE_SUMMARY),
        last_node=read_record(text(annotations, FLAVOR_RECORD), FlavorRecord),
        given_max_nodes=annotations.get(MAX_NODES),
        models=read_cards(text(annotations, FOUND_CARDS)),
        gpu_nodes=read_gpu_nodes(text(annotations, GPU_NODES)),
    )


def flavor_name(model: str) -> str:
    return re.sub("[^a-z0-9]+", "-", model.lower()) or CPU_FLAVOR


def flavor_labels(model: str, label: str) -> dict[str, str]:
    return {label: model} if model else {CPU_ONLY: "true"}


def flavor_of(model: str, label: str, flavors: Iterable[StoredFlavor]) -> StoredFlavor | None:
    return next((flavor for flavor in flavors if flavor.model(label) == model), None)
