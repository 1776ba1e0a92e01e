"""Which cards each Node has, and whether an admitted Pod could use them. Every command counts by this.

A Node's cards come from its ResourceSlices, or else from its labels. Its state is another matter: the cards of a
cordoned Node are known, so its status still shows them, but no quota counts them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import Enum

from admission.inventory.devices import Gpu, PoolPart, Unknown, published_gpus
from admission.inventory.labels import MEMORY, PRODUCT, card_gb, das_profiles, has_gpus, number, read_labels
from admission.inventory.nodes import LABELLED, Node
from admission.inventory.products import CardSetting, identify, is_other_card, label_value, most_on_a_card, plain
from admission.output.wording import counted, listed
from handlers import Context, Settings
from handlers.gpu.cards import Card
from handlers.gpu.compute import compute_resources
from handlers.gpu.profile import Profile, parse_profile
from handlers.kube.names import NVIDIA_SLICE, WHOLE_GPU

GRACE = timedelta(minutes=5)
"""How long a Node that is NotReady still counts, so that a restart moves no quota."""

WRITE_LABELS = "slicetoll's controller writes it by itself once installed, as does `slicetoll advertise --once`"
WHOLE_GPUS_NEED = (
    "turn on Kubernetes' gate DRAExtendedResource in the API server, the scheduler and the kubelets, and install"
    f" NVIDIA's DRA driver again, so that its DeviceClass keeps `extendedResourceName: {WHOLE_GPU}`"
)


class State(Enum):
    USABLE = "usable"
    BRIEFLY_DOWN = "briefly down"
    UNUSABLE = "unusable"
    UNKNOWN = "unknown"


@dataclass(slots=True)
class NodeCapacity:
    node: Node
    state: State = State.USABLE
    cause: str = ""
    """Why it is not usable."""
    has_gpus: bool = False
    model: str = ""
    """The value that its label `gpus.nodeLabel` has, or is to be given."""
    card: Card | None = None
    """None if the model is unknown, or is not what the settings say."""
    card_setting: CardSetting | None = None
    """What `gpus.models` should say of the model, going by this Node."""
    gpus: Sequence[Gpu] = ()
    on_demand: int = 0
    """The cards that can be cut as Pods ask."""
    per_card: Counter[str] = field(default_factory=Counter)
    """The four quotas of the least of those."""
    cards_with: Counter[Profile] = field(default_factory=Counter)
    """For each profile of its model, how many of those cards offer it."""
    cut: Counter[Profile] = field(default_factory=Counter)
    """The usable slices that are cut already."""
    amounts: Counter[str] = field(default_factory=Counter)
    """The four quotas of all that can be had in slices."""
    profiles: frozenset[Profile] = frozenset()
    """Those that the driver or DAS offers here."""
    whole: int = 0
    """What Pods can have of nvidia.com/gpu."""
    has_both_ways: bool = False
    """Whether some card can be had whole as well as in slices."""
    notes: list[str] = field(default_factory=list)
    """On cards that are not counted."""

    @property
    def counts(self) -> bool:
        return self.state in (State.USABLE, State.BRIEFLY_DOWN)

    def most(self, resource: str) -> int:
        """What its cards hold of one of the four quotas, of whole GPUs, or of one profile."""
        if not (profile := parse_profile(resource.removeprefix(NVIDIA_SLICE))):
            return self.whole if resource == WHOLE_GPU else self.amounts[resource]
        card = self.card if self.card and profile in self.card.profiles else None
        return self.cut[profile] + (self.on_demand * most_on_a_card(card, profile) if card else 0)

    @property
    def withholds_whole(self) -> bool:
        """Whether the driver has whole cards here that no Pod can get by asking for nvidia.com/gpu."""
        return not self.whole and any(gpu.can_be_whole for gpu in self.gpus)

    @property
    def remarks(self) -> list[str]:
        if not self.counts:
            return [f"left out, since {self.cause}"]
        return [*self.notes, f"still counted, though {self.cause}"] if self.cause else self.notes


@dataclass(frozen=True, slots=True)
class Inventory:
    nodes: Sequence[NodeCapacity]
    """By name."""

    def matching(self, labels: Mapping[str, str]) -> list[NodeCapacity]:
        return [each for each in self.nodes if each.node.has_labels(labels)]


Memo = dict[str, tuple[object, NodeCapacity]]
"""By Node, what was last worked out and from what. A Node's every heartbeat would otherwise cost as much as all."""


def take_inventory(
    nodes: Iterable[Node],
    parts: Iterable[PoolPart],
    context: Context,
    now: datetime,
    serves_whole: bool = False,
    memo: Memo | None = None,
) -> Inventory:
    """`serves_whole` says whether a DeviceClass answers to nvidia.com/gpu. A `memo` is for one `context`."""
    by_node: dict[str, list[PoolPart]] = defaultdict(list)
    for part in parts:
        if part.driver == context.settings.dra.driver:
            by_node[part.node].append(part)
    memo = {} if memo is None else memo
    earlier = memo.copy()
    memo.clear()
    for node in sorted(nodes, key=lambda node: node.name):
        basis, known = (node, by_node[node.name], serves_whole), earlier.get(node.name)
        if not known or known[0] != basis:
            known = basis, _capacity(node, by_node[node.name], context, serves_whole)
        memo[node.name] = known
    found = [replace(each) for _, each in memo.values()]  # its state depends on the time, and on the other Nodes
    is_offered = any(each.profiles for each in found)
    for each in found:
        if each.state is not State.UNKNOWN:
            each.state, each.cause = _state(each, context, now, is_offered)
    return Inventory(found)


def allocator(nodes: Iterable[Node], parts: Iterable[PoolPart], settings: Settings) -> str:
    """The back end for this cluster; empty if it has both or neither."""
    has_das = any(map(das_profiles, nodes))
    has_dra = any(part.driver == settings.dra.driver and part.devices for part in parts)
    return "" if has_das == has_dra else "das" if has_das else "dra"


def remarks_on(remarks: Iterable[tuple[Node, str]]) -> list[str]:
    """One line for each remark, with the Nodes that it is about."""
    names: dict[str, list[str]] = defaultdict(list)
    for node, remark in remarks:
        names[remark].append(f"node/{node.name}")
    return [f"{listed(about)}: {remark}" for remark, about in names.items()]


def offer(gb: int, units: int, context: Context, count: int = 1) -> Counter[str]:
    """The four quotas of so many cards, or slices, of one size."""
    each = {context.settings.quota_resource: gb} | compute_resources(units)
    return +Counter({name: amount * count for name, amount in each.items()})


def _state(found: NodeCapacity, context: Context, now: datetime, is_offered: bool) -> tuple[State, str]:
    node = found.node
    if node.is_cordoned:
        return State.UNUSABLE, "it is cordoned"
    if node.down_since and now - node.down_since >= GRACE:
        return State.UNUSABLE, "it is NotReady"
    if found.cause:
        return State.UNUSABLE, found.cause
    if found.has_gpus and not found.amounts and not found.whole:
        return State.UNUSABLE, "; ".join(found.notes) or "it offers no GPU"
    if found.on_demand and is_offered and not found.profiles:
        return State.UNUSABLE, "it offers no slices, though other Nodes do; see that DAS's daemon runs on it"
    return (State.BRIEFLY_DOWN, "it has just become NotReady") if node.down_since else (State.USABLE, "")


def _capacity(node: Node, parts: list[PoolPart], context: Context, serves_whole: bool) -> NodeCapacity:
    label = context.settings.gpus.node_label
    had_gpus = label in node.written(LABELLED) or node.labels.get(label) in context.models
    found = NodeCapacity(node, has_gpus=had_gpus or has_gpus(node) or bool(parts or das_profiles(node)))
    if not found.has_gpus:
        return found
    found.whole = node.offers(WHOLE_GPU)
    try:
        if published := published_gpus(parts):
            _add_published(found, published, context, serves_whole)
        elif context.backend.uses_claims:
            found.notes.append(f"the DRA driver {context.settings.dra.driver} publishes no device of it")
        else:
            _add_labelled(found)
        _add_model(found, context)
        _add_amounts(found, context)
    except Unknown as cause:
        return NodeCapacity(node, State.UNKNOWN, str(cause), has_gpus=True)
    return found


def _add_published(found: NodeCapacity, gpus: list[Gpu], context: Context, serves_whole: bool) -> None:
    found.gpus = gpus
    profiles: set[Profile] = set()
    for gpu in gpus:
        profiles.update(slices := gpu.slices)
        if gpu.is_on_demand:
            found.on_demand += bool(slices)
        else:
            found.cut += slices
        if taint := gpu.taint:
            found.notes.append(f"the driver has tainted {gpu.name} with {taint}, so that is not counted")
    found.profiles = frozenset(profiles if context.backend.uses_claims else das_profiles(found.node))
    whole = [gpu for gpu in gpus if gpu.can_be_whole]
    found.whole = max(found.whole, len(whole) * serves_whole)
    found.has_both_ways = bool(found.on_demand and found.whole) and (
        any(gpu.is_on_demand for gpu in whole) or found.whole > len(whole)
    )
    if uncut := sum(not gpu.is_on_demand for gpu in whole):
        remedy = "if they have MIG, turn on the driver's gate DynamicMIG, and on an A100 or A30 MIG mode too"
        found.notes.append(f"the DRA driver offers no slices of {counted(uncut, 'card')}; {remedy}")


def _add_labelled(found: NodeCapacity) -> None:
    node = found.node
    cards, found.on_demand, obstacle = read_labels(node)
    product, mib = node.labels.get(PRODUCT, ""), number(node, MEMORY)
    found.gpus = [Gpu(product, mib, index < found.on_demand) for index in range(cards)]
    found.profiles = frozenset(das_profiles(node))
    found.has_both_ways = bool(found.on_demand and found.whole and not obstacle)
    if obstacle:
        which = f" of {cards - found.on_demand} of its {counted(cards, 'card')}" if cards else ""
        found.notes.append(f"no slices can be had{which}: {obstacle}")


def _add_model(found: NodeCapacity, context: Context) -> None:
    node, label = found.node, context.settings.gpus.node_label
    # A card without MIG beside the others, as for a display, is never given to a Pod that asks for a slice.
    gpus = [gpu for gpu in found.gpus if gpu.is_on_demand or any(d.profile for d in gpu.devices)] or found.gpus
    if len(products := sorted({gpu.product for gpu in gpus} - {""})) > 1:
        found.cause = f"it has {listed(products)}, and a flavor can choose Nodes but not cards"
        return
    product = products[0] if products else node.labels.get(PRODUCT, "")
    found.model = node.given_label(label) or label_value(product) or node.labels.get(label, "")
    if not found.model and (gpus or found.whole):
        found.notes.append(f"no quota, since nothing names its model; run: kubectl label node NAME {label}=MODEL")
    mib = max((gpu.mib for gpu in gpus), default=0)
    offered = found.profiles or {profile for gpu in gpus for profile in gpu.slices}
    found.card_setting, found.card = identify(product or found.model, mib, offered, gpus[0].devices if gpus else ())
    if given := context.models.get(found.model):
        if is_other_card(given, offered):
            found.card = None
            found.notes.append(f"no quota for slices, since it has other profiles than gpus.models gives {found.model}")
        else:
            found.card_setting, found.card = context.settings.gpus.models[found.model], given
    elif found.model and not found.card and (found.on_demand or found.cut):
        found.notes.append(
            f"no quota for slices, since the model {product or found.model}{f' with {mib} MiB' if mib else ''} is"
            f" unknown; list {found.model} under gpus.models, with a built-in card or a table of its profiles"
        )


def _add_amounts(found: NodeCapacity, context: Context) -> None:
    for profile, count in found.cut.items():
        found.amounts += offer(profile.gb, profile.compute, context, count)
    sizes = Counter(_size(gpu, found) for gpu in found.gpus if gpu.is_on_demand and not gpu.taint)
    for (gb, units), count in sizes.items():
        found.amounts += offer(gb, units, context, count)
    if sizes:
        found.per_card = offer(*min(sizes), context)
    for gpu in found.gpus:
        if found.card and gpu.is_on_demand:
            found.cards_with.update(gpu.slices.keys() & found.card.profiles if gpu.devices else [*found.card.profiles])


def _size(gpu: Gpu, found: NodeCapacity) -> tuple[int, int]:
    """GB and compute units. A table in the settings may leave profiles out, and is then no measure of the card."""
    card, profiles = found.card, plain(gpu.slices or found.profiles)
    if card and profiles <= card.profiles.keys():
        return card.gb, card.compute
    if not (gb := card_gb(max([gpu.mib / 1024, *(profile.gb for profile in profiles)]))):
        raise Unknown(f"label {MEMORY} is missing or 0, and its model is not known")
    # Seven where nothing says otherwise: too low a number would keep Pods off a card that has room.
    return gb, max((profile.compute for profile in profiles if profile.gb > gb * 3 / 4), default=7)
