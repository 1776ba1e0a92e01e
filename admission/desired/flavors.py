"""What there is to share out: one flavor for each GPU model, and one for the Nodes without GPUs.

A flavor counts only the Nodes that every Pod admitted to it can use. Each Node with GPUs that is not counted in
full is named in a note.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from admission.desired.nodes import wanted_labels
from admission.inventory.capacity import WRITE_LABELS, Inventory, NodeCapacity, offer, remarks_on
from admission.inventory.nodes import CPU_ONLY, Node, Taint
from admission.inventory.products import CardSetting, is_same_setting
from admission.output.wording import listed
from handlers import Context
from handlers.gpu.cards import Card
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.gpu.profile import Profile
from handlers.kube.names import DAS_SLICE, NVIDIA_SLICE, WHOLE_GPU
from handlers.kube.quantity import parse_quantity

CPU_FLAVOR = "cpu-only"
SETTINGS_FIX = "install what `slicetoll queues --settings` prints"
_NOT_FOR_QUOTA = (DAS_SLICE, NVIDIA_SLICE, "attachable-volumes-")


@dataclass(slots=True)
class Flavor:
    name: str
    node_labels: Mapping[str, str]
    model: str = ""
    """Empty for Nodes without GPUs."""
    card: Card | None = None
    cards: int = 0
    """Those that are cut on demand, or else those that are handed out whole and charged for."""
    per_card: Counter[str] = field(default_factory=Counter)
    """The four quotas of each of those."""
    cards_with: Counter[Profile] = field(default_factory=Counter)
    """For each profile, how many of those offer it."""
    cut: Counter[Profile] = field(default_factory=Counter)
    """The slices that are cut already."""
    has_both_ways: bool = False
    allocatable: Counter[str] = field(default_factory=Counter)
    """CPU is in thousandths."""
    tolerated: frozenset[Taint] = frozenset()
    """Taints that only say "this Node has GPUs". Kueue adds their tolerations to the Pods."""
    taints: frozenset[Taint] = frozenset()
    """The others, which a workload must tolerate by itself."""
    nodes: list[Mapping[str, str]] = field(default_factory=list)
    """The labels of each Node that is counted."""
    held: Counter[str] = field(default_factory=Counter)
    """What is not shared out, since other queues hold it."""


@dataclass(frozen=True, slots=True)
class Capacity:
    flavors: Sequence[Flavor]
    models: Mapping[str, CardSetting]
    """For the setting `gpus.models`."""
    notes: Sequence[str]

    @property
    def has_slices(self) -> bool:
        return any(flavor.cards_with or flavor.cut for flavor in self.flavors)


def capacity(inventory: Inventory, context: Context) -> Capacity:
    settings = context.settings
    remarks = [(each.node, remark) for each in inventory.nodes if each.has_gpus for remark in each.remarks]
    models: dict[str, CardSetting] = dict(settings.gpus.models)
    groups: dict[str, list[NodeCapacity]] = defaultdict(list)
    for each in inventory.nodes:
        node = each.node
        is_for_cpu_work = not node.taints and node.given_label(CPU_ONLY) in (None, "true")
        if not each.counts or not (each.model if each.has_gpus else is_for_cpu_work):
            continue
        card = each.card_setting if each.amounts and each.card else None
        if card and not is_same_setting(models.setdefault(each.model, card), card):
            remarks.append((node, f"left out, since other Nodes labelled {each.model} have another card"))
            continue
        groups[each.model].append(each)
        for key, value in wanted_labels(each, settings).items() - node.labels.items():
            remarks.append((node, f"no job gets there until it has the label {key}={value}; {WRITE_LABELS}"))
    flavors: list[Flavor] = []
    for model, group in sorted(groups.items()):  # cpu-only comes first, so that work without GPUs tries it first
        name = re.sub("[^a-z0-9]+", "-", model.lower()) or CPU_FLAVOR
        while any(name == flavor.name for flavor in flavors):
            name += "-x"
        flavors.append(_flavor(Flavor(name, wanted_labels(group[0], settings), model), group, context, remarks))
    return Capacity(flavors, dict(sorted(models.items())), remarks_on(remarks))


def settings_notes(found: Capacity, context: Context) -> Iterator[str]:
    if unlisted := sorted(found.models.keys() - context.models.keys()):
        yield f"gpus.models lacks {listed(unlisted)}, so a job may go to a model without its profile; {SETTINGS_FIX}"
    twice = [flavor.model for flavor in found.flavors if flavor.has_both_ways]
    if twice and not context.settings.gpus.charge_whole:
        yield f"without gpus.chargeWhole, the cards of {listed(twice)} count twice, whole and in slices; {SETTINGS_FIX}"


def _flavor(flavor: Flavor, group: list[NodeCapacity], context: Context, remarks: list[tuple[Node, str]]) -> Flavor:
    own = [frozenset(t for t in each.node.taints if not t.key.startswith("nvidia.com/")) for each in group]
    flavor.taints, whole_cards = min(own, key=len), 0
    for each, taints in zip(group, own, strict=True):
        node = each.node
        if extra := taints - flavor.taints:
            remarks.append((node, f"left out for the taint {_shown(extra)}, which other Nodes of the model lack"))
            continue
        if taints:
            remarks.append((node, f"only workloads that tolerate {_shown(flavor.taints)} get the flavor {flavor.name}"))
        flavor.nodes.append({**node.labels, **flavor.node_labels})
        flavor.tolerated |= node.taints - taints
        flavor.allocatable += _allocatable(each, context)
        whole_cards += min(each.whole, len(each.gpus) or each.whole)
        if each.card:
            _add_slices(flavor, each, each.card)
    if context.settings.gpus.charge_whole and not (flavor.cards or flavor.cut):
        # Whole GPUs are charged GB, so they need some. With no profile on offer, no slice gets it.
        flavor.card = context.models.get(flavor.model)
        if flavor.card:
            flavor.cards, flavor.per_card = whole_cards, offer(flavor.card.gb, flavor.card.compute, context)
    return flavor


def _add_slices(flavor: Flavor, found: NodeCapacity, card: Card) -> None:
    flavor.card = card
    flavor.cut += found.cut
    flavor.has_both_ways |= found.has_both_ways
    if found.on_demand:
        flavor.cards += found.on_demand
        flavor.per_card = flavor.per_card & found.per_card if flavor.per_card else found.per_card
    flavor.cards_with += found.cards_with


def _allocatable(found: NodeCapacity, context: Context) -> Counter[str]:
    ours = ("pods", context.settings.quota_resource, *COMPUTE_RESOURCES)
    amounts = {
        name: int((parse_quantity(amount) or 0) * (1000 if name == "cpu" else 1))
        for name, amount in found.node.allocatable.items()
        if name not in ours and not name.startswith(_NOT_FOR_QUOTA)
    }
    return Counter(amounts | {WHOLE_GPU: found.whole})


def _shown(taints: frozenset[Taint]) -> str:
    return listed(map(str, sorted(taints)))
