"""What there is to share out: one flavor for each GPU model, and one for the Nodes without GPUs.

A flavor counts only the Nodes that every Pod admitted to it can use. Each Node with GPUs that is not counted in
full is named in a note.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from admission.desired.advice import WHOLE_GPUS_NEED, WRITE_LABELS
from admission.desired.autoscaling import expected_nodes, flavor_records
from admission.desired.nodes import wanted_labels
from admission.inventory.capacity import Inventory, remarks_on
from admission.inventory.flavors import StoredFlavor, flavor_labels, flavor_name, flavor_of
from admission.inventory.node_capacity import NodeCapacity, offer
from admission.inventory.nodes import CPU_ONLY, Node
from admission.inventory.pools import Pool, empty_pool
from admission.inventory.products import CardSetting, is_same_setting
from admission.inventory.queues import amount_of
from admission.inventory.records import FlavorRecord
from admission.inventory.states import shown
from admission.inventory.taints import Meaning
from admission.output.wording import listed
from handlers import Context
from handlers.gpu.cards import Card, merged
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.gpu.profile import Profile, is_other_gpu
from handlers.gpu.scarcity import COUNTER, Scarce, scarcest
from handlers.kube.names import DAS_SLICE, NVIDIA_SLICE, WHOLE_GPU

_NOT_FOR_QUOTA = (DAS_SLICE, NVIDIA_SLICE, COUNTER, "attachable-volumes-")


@dataclass(slots=True)
class Flavor:
    name: str
    node_labels: Mapping[str, str]
    model: str = ""
    """Empty for Nodes without GPUs."""
    card: Card | None = None
    cards: int = 0
    """How many cards are cut on demand, or are handed out whole and charged for."""
    per_card: Counter[str] = field(default_factory=Counter)
    """The four quotas of each of those."""
    cards_with: Counter[Profile] = field(default_factory=Counter)
    """For each profile, how many of those offer it."""
    scarce: Scarce = field(default_factory=dict)
    """What each of those has less of than the four quotas suppose."""
    cut: Counter[Profile] = field(default_factory=Counter)
    """The slices that are cut already."""
    has_both_ways: bool = False
    allocatable: Counter[str] = field(default_factory=Counter)
    """CPU is in thousandths."""
    shapes: list[tuple[int, Counter[str]]] = field(default_factory=list)
    """Each Node's part of `cards` and `allocatable`, the oldest first."""
    pool: Pool = field(default_factory=Pool)
    nodes: list[Mapping[str, str]] = field(default_factory=list)
    """The labels of each Node that is counted."""
    in_service: frozenset[str] = frozenset()
    """The names of the Nodes that are counted, less those that an autoscaler has yet to bring."""
    held: Counter[str] = field(default_factory=Counter)
    """What is not shared out, since other queues hold it."""
    expected: int = 0
    """How many of the Nodes that are counted an autoscaler has yet to bring."""
    stored: StoredFlavor | None = None
    record: FlavorRecord | None = None

    @property
    def on_demand(self) -> Counter[str]:
        """The four quotas of all its `cards`."""
        return Counter({name: each * self.cards for name, each in self.per_card.items()})


@dataclass(frozen=True, slots=True)
class Capacity:
    flavors: Sequence[Flavor]
    """In the order in which Kueue is to try them. One whose Nodes are all out of service, or gone, counts none."""
    models: Mapping[str, CardSetting]
    """For the setting `gpus.models`."""
    notes: Sequence[str]

    @property
    def has_slices(self) -> bool:
        return any(flavor.cards_with or flavor.cut for flavor in self.flavors)


def capacity(inventory: Inventory, context: Context) -> Capacity:
    label = context.settings.gpus.node_label
    remarks = [(each.node, remark) for each in inventory.nodes if each.has_gpus for remark in each.remarks]
    models: dict[str, CardSetting] = dict(context.settings.gpus.models)
    groups = _by_model(inventory, models, remarks)
    stored = {model: flavor_of(model, label, inventory.flavors) for model in groups}
    stored |= {model: each for each in inventory.flavors if (model := each.model(label)) is not None and each.last_node}
    records = flavor_records(groups, stored)
    flavors: list[Flavor] = []
    for model in sorted(stored):
        name = flavor_name(model)
        while any(name == flavor.name for flavor in flavors):
            name += "-x"
        flavor = Flavor(name, flavor_labels(model, label), model, stored=stored[model], record=records.get(model))
        flavor.pool = inventory.pools.get(model) or empty_pool(flavor.stored)
        serving = [each for each in groups.get(model, ()) if each.counts]
        expected = expected_nodes(model, groups, records, flavor.stored, inventory.serves_whole, context)
        flavor.in_service, flavor.expected = frozenset(each.node.name for each in serving), len(expected)
        _count(flavor, serving + expected, context)
        remarks += [(each.node, remark) for each in serving for remark in _remarks(flavor, each, context)]
        flavors.append(flavor)
    # Work without GPUs tries cpu-only first, and a job tries the models that have Nodes before one that waits for them.
    flavors.sort(key=lambda flavor: (bool(flavor.model), flavor.expected == len(flavor.nodes)))
    return Capacity(flavors, dict(sorted(models.items())), remarks_on(remarks))


def _by_model(
    inventory: Inventory, models: dict[str, CardSetting], remarks: list[tuple[Node, str]]
) -> dict[str, list[NodeCapacity]]:
    """Each model's Nodes, the oldest first so that a new one displaces none. It adds to `models` and `remarks`."""
    groups: dict[str, list[NodeCapacity]] = defaultdict(list)
    for each in sorted(inventory.nodes, key=lambda each: each.node.created):
        node = each.node
        is_set_aside = bool(node.tainted(Meaning.OTHER) or node.tainted(Meaning.HAS_GPUS))
        is_for_cpu_work = not each.is_new and not is_set_aside and node.given_label(CPU_ONLY) in (None, "true")
        if not (each.model if each.has_gpus else is_for_cpu_work):
            continue
        card = each.card_setting if each.counts and each.amounts and each.card else None
        if card and not is_same_setting(models.setdefault(each.model, card), card):
            remarks.append((node, f"left out, since other Nodes labelled {each.model} have another card"))
        else:
            groups[each.model].append(each)
    return dict(groups)


def _remarks(flavor: Flavor, found: NodeCapacity, context: Context) -> Iterator[str]:
    for key, value in wanted_labels(found, context.settings).items() - found.node.labels.items():
        yield f"no job gets there until it has the label {key}={value}; {WRITE_LABELS}"
    if flavor.pool.taints:
        yield f"only workloads that tolerate {shown(flavor.pool.taints)} get the flavor {flavor.name}"


def settings_notes(found: Capacity, context: Context) -> Iterator[str]:
    twice = [flavor.model for flavor in found.flavors if flavor.has_both_ways]
    if twice and not context.settings.gpus.charge_whole:
        yield f"the cards of {listed(twice)} count twice, whole and in slices; {WHOLE_GPUS_NEED}"


def _count(flavor: Flavor, nodes: list[NodeCapacity], context: Context) -> None:
    for each in nodes:
        flavor.nodes.append({**each.node.labels, **flavor.node_labels})
        if each.card:
            _add_slices(flavor, each, each.card)
    cards = [each.on_demand if each.card else 0 for each in nodes]
    card = context.whole_card(flavor.model) if flavor.model in context.listed else None
    card = card or (flavor.card if flavor.has_both_ways else None)
    if context.settings.gpus.charge_whole and card and any(whole := [each.only_whole for each in nodes]):
        # Whole GPUs are charged GB, so they need some. Quotas that only slices count keep those to the other cards.
        cards = [sum(pair) for pair in zip(cards, whole, strict=True)]
        flavor.card, flavor.cards = flavor.card or card, sum(cards)
        flavor.per_card = flavor.per_card or offer(card.gb, card.compute, context)
    flavor.shapes = [(count, _allocatable(each, context)) for count, each in zip(cards, nodes, strict=True)]
    for _, allocatable in flavor.shapes:
        flavor.allocatable += allocatable


def _add_slices(flavor: Flavor, found: NodeCapacity, card: Card) -> None:
    flavor.card = merged([flavor.card, card]) if flavor.card and flavor.card != card else card
    flavor.scarce = scarcest([flavor.scarce, found.scarce])
    flavor.cut += found.cut
    flavor.has_both_ways |= found.has_both_ways
    if found.on_demand:
        flavor.cards += found.on_demand
        flavor.per_card = flavor.per_card & found.per_card if flavor.per_card else found.per_card
    flavor.cards_with += found.cards_with


def _allocatable(found: NodeCapacity, context: Context) -> Counter[str]:
    ours = ("pods", context.settings.quota_resource, *COMPUTE_RESOURCES)
    amounts = {
        name: amount_of(name, amount)
        for name, amount in found.node.allocatable.items()
        if name not in ours and (is_other_gpu(name) or not name.startswith(_NOT_FOR_QUOTA))
    }
    return Counter(amounts | {WHOLE_GPU: found.whole})
