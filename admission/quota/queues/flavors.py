"""Group Nodes into flavors: one for each GPU model, and one for the Nodes without GPUs.

A flavor counts only the Nodes that every Pod admitted to it can use. Each Node with GPUs that is not counted in
full is named in a note.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from admission.advertise.amount import GB, MIG_CAPABLE
from admission.inventory.products import card_name
from admission.output.wording import listed
from admission.quota.queues.gpus import Gpus, from_labels, from_resource_slices
from handlers import Context
from handlers.gpu.cards import CARDS, Card
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.kube.names import DAS_SLICE, NVIDIA_SLICE, WHOLE_GPU
from handlers.kube.objects import labels_of, name_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, dig, items, mapping, text

Taint = tuple[str, str, str]
"""Key, value and effect."""

_NOT_FOR_QUOTA = (DAS_SLICE, NVIDIA_SLICE, "attachable-volumes-")
_PASSING_TAINTS = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/")


@dataclass(slots=True)
class Flavor:
    name: str
    model: str = ""
    """The value of the Nodes' label; empty for Nodes without GPUs."""
    card: Card | None = None
    cards: int = 0
    fixed: Counter[str] = field(default_factory=Counter)
    """The GB and compute of slices that are already cut."""
    allocatable: Counter[str] = field(default_factory=Counter)
    """CPU is in thousandths."""
    tolerated: set[Taint] = field(default_factory=set)
    """Taints that only say "this Node has GPUs". Kueue adds their tolerations to the Pods."""
    taints: set[Taint] = field(default_factory=set)
    """The others, which a workload must tolerate by itself."""


@dataclass(slots=True)
class Inventory:
    flavors: list[Flavor]
    models: dict[str, str | Mapping[str, str | None]]
    """For the setting `gpus.models`."""
    notes: list[str]


def take_inventory(nodes: Sequence[Json], resource_slices: Sequence[Json], context: Context) -> Inventory:
    return _Grouping(resource_slices, context).of(nodes)


class _Grouping:
    def __init__(self, resource_slices: Sequence[Json], context: Context) -> None:
        self._context, self._settings = context, context.settings
        self._models: dict[str, str | Mapping[str, str | None]] = dict(self._settings.gpus.models)
        self._noted: dict[str, list[str]] = defaultdict(list)
        self._resource_slices: dict[str, list[Json]] = defaultdict(list)
        for each in resource_slices:
            if text(each, "spec", "driver") == self._settings.dra.driver:
                self._resource_slices[text(each, "spec", "nodeName")].append(each)

    def of(self, nodes: Sequence[Json]) -> Inventory:
        label, plain = self._settings.gpus.node_label, Flavor("cpu-only")
        by_model: dict[str, list[Json]] = defaultdict(list)
        for node in sorted(nodes, key=name_of):
            gpus, model = self._gpus(node), text(node, "metadata", "labels", label)
            is_cordoned = dig(node, "spec", "unschedulable")
            if not (model or gpus.product or gpus.cards or self._allocatable(node)[WHOLE_GPU]):
                if not is_cordoned and not _taints(node):
                    plain.allocatable += self._allocatable(node)
            elif is_cordoned:
                self._note(node, "left out while cordoned")
            elif not model:
                value = "-".join(gpus.product.split()) or "MODEL"
                self._note(
                    node, f"left out for want of the label {label}; run: kubectl label node NAME {label}={value}"
                )
            else:
                by_model[model].append(node)
        flavors = [plain] if plain.allocatable else []  # first, so that work without GPUs stays off GPU Nodes
        for model, group in sorted(by_model.items()):
            name = re.sub("[^a-z0-9]+", "-", model.lower())
            while any(name == flavor.name for flavor in flavors):
                name += "-x"
            flavors.append(self._flavor(name, model, group))
        notes = [f"{listed(f'node/{name}' for name in names)}: {note}" for note, names in self._noted.items()]
        return Inventory(flavors, dict(sorted(self._models.items())), notes)

    def _flavor(self, name: str, model: str, nodes: list[Json]) -> Flavor:
        own = [{taint for taint in _taints(node) if not taint[0].startswith("nvidia.com/")} for node in nodes]
        flavor = Flavor(name, model, self._context.models.get(model), taints=min(own, key=len))
        for node, taints in zip(nodes, own, strict=True):
            if extra := taints - flavor.taints:
                self._note(node, f"left out for the taint {_shown(extra)}, which other Nodes of the model lack")
                continue
            if taints:
                self._note(node, f"only workloads that tolerate {_shown(flavor.taints)} get the flavor {name}")
            flavor.tolerated |= _taints(node) - taints
            flavor.allocatable += self._allocatable(node)
            self._add_gpus(flavor, node)
        return flavor

    def _add_gpus(self, flavor: Flavor, node: Json) -> None:
        gpus = self._gpus(node)
        if self._settings.gpus.charge_whole:
            flavor.allocatable[WHOLE_GPU] += max(0, gpus.whole - self._allocatable(node)[WHOLE_GPU])
        if text(node, "metadata", "labels", MIG_CAPABLE) == "false":
            return
        if flavor.model not in self._context.models:
            found = card_name(gpus.product or flavor.model, gpus.mib)
            if not found or self._models.setdefault(flavor.model, found) != found:
                size = f" with {gpus.mib} MiB" if gpus.mib else ""
                remedy = f"list {flavor.model} under gpus.models, with a built-in card or a table of its profiles"
                self._note(
                    node,
                    f"no quota for slices, since the model {gpus.product or flavor.model}{size} "
                    f"is unknown; if it has MIG, {remedy}",
                )
                return
            flavor.card = CARDS[found]
        if gpus.obstacle:
            self._note(node, f"no quota for slices, since {gpus.obstacle}")
        flavor.cards += gpus.cards
        for card in gpus.fixed:
            amounts = card.amounts(flavor.card).items()
            flavor.fixed.update({self._settings.quota_resource if name == GB else name: n for name, n in amounts})

    def _gpus(self, node: Json) -> Gpus:
        labelled = from_labels(labels_of(node))
        published = self._resource_slices.get(name_of(node))
        if not published or (labelled.cards and not self._context.backend.uses_claims):
            return labelled
        gpus = from_resource_slices(published, self._settings.dra.driver)
        gpus.product, gpus.mib = gpus.product or labelled.product, gpus.mib or labelled.mib
        return gpus

    def _allocatable(self, node: Json) -> Counter[str]:
        ours = ("pods", self._settings.quota_resource, *COMPUTE_RESOURCES)
        return Counter(
            {
                name: int((parse_quantity(amount) or 0) * (1000 if name == "cpu" else 1))
                for name, amount in mapping(node, "status", "allocatable").items()
                if name not in ours and not name.startswith(_NOT_FOR_QUOTA)
            }
        )

    def _note(self, node: Json, note: str) -> None:
        self._noted[note].append(name_of(node))


def _taints(node: Json) -> set[Taint]:
    return {
        (taint["key"], text(taint, "value"), taint["effect"])
        for taint in items(node, "spec", "taints")
        if taint["effect"] != "PreferNoSchedule" and not taint["key"].startswith(_PASSING_TAINTS)
    }


def _shown(taints: set[Taint]) -> str:
    return listed(f"{key}={value}".rstrip("=") + f":{effect}" for key, value, effect in sorted(taints))
