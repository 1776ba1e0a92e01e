"""Which cards each Node has, and whether an admitted Pod could use them. Every command counts by this.

The two are apart: the cards of a cordoned Node are known, so its status still shows them, but no quota counts them.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from admission.inventory.counters import for_slices_alone
from admission.inventory.devices import PoolPart
from admission.inventory.flavors import StoredFlavor, flavor_of
from admission.inventory.labels import FEATURES, PRODUCT, das_profiles
from admission.inventory.node_capacity import NodeCapacity, cards_of, is_driver_away, read_capacity, recall_capacity
from admission.inventory.nodes import CPU_ONLY, Node
from admission.inventory.pools import Pool, pool_of
from admission.inventory.records import Cards, NodeRecord
from admission.inventory.states import GRACE, JOINING, State, judge, shown
from admission.output.wording import listed
from handlers import Context, Settings
from handlers.gpu.cards import merged

_INSTANCE_TYPE = "node.kubernetes.io/instance-type"


@dataclass(frozen=True, slots=True)
class Inventory:
    nodes: Sequence[NodeCapacity]
    """By name."""
    flavors: Sequence[StoredFlavor] = ()
    pools: Mapping[str, Pool] = field(default_factory=dict)
    """By GPU model."""
    serves_whole: bool = False
    """Whether a DeviceClass answers to nvidia.com/gpu."""
    model_label: str = PRODUCT

    def matching(self, labels: Mapping[str, str]) -> list[NodeCapacity]:
        return [each for each in self.nodes if each.node.has_labels(labels)]

    def serving(self, labels: Mapping[str, str]) -> list[NodeCapacity]:
        """The Nodes that count for a flavor with these labels.

        A hand-written flavor may be meant for Nodes that their taints set apart from the rest of their model. It then
        names those taints, or selects no other Nodes.
        """
        nodes = self.matching(labels)
        flavors = [flavor for flavor in self.flavors if flavor.node_labels == labels]
        is_apart = all(each.stray_taints for each in nodes if each.has_gpus)
        return [
            each
            for each in nodes
            if each.counts or (each.stray_taints and (is_apart or any(f.takes(each.stray_taints) for f in flavors)))
        ]


class _Reading(NamedTuple):
    basis: object
    found: NodeCapacity
    cards: Cards | None
    is_away: bool
    """Whether it has had cards, and its driver does not offer them now."""
    recalled: NodeCapacity | None


Memo = dict[str, _Reading]
"""The last reading of each Node. Without it, one Node's heartbeat would have every Node read again."""


def take_inventory(
    nodes: Iterable[Node],
    parts: Iterable[PoolPart],
    context: Context,
    now: datetime,
    serves_whole: bool = False,
    flavors: Iterable[StoredFlavor] = (),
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
        memo[node.name] = _read(node, by_node[node.name], context, serves_whole, earlier.get(node.name))
    found = [_at(reading, now) for reading in memo.values()]

    by_model: dict[str, list[NodeCapacity]] = defaultdict(list)
    for each in found:
        if each.model:
            by_model[each.model].append(each)
    flavors, label, pools = list(flavors), context.settings.gpus.node_label, {}
    for model, its in by_model.items():
        pools[model] = pool_of([each.node for each in its], flavor_of(model, label, flavors), now)
        if context.settings.gpus.charge_whole and (model in context.listed or any(each.has_both_ways for each in its)):
            _keep_slices_to_their_cards(its)
    is_offered, cpu_types = any(each.profiles for each in found), _cpu_types(found)
    for each in found:
        each.is_new = not each.has_gpus and _may_have_gpus(each.node, cpu_types, now)
        _judge(each, pools.get(each.model), now, is_offered)
    return Inventory(found, flavors, pools, serves_whole, label)


def _read(node: Node, parts: list[PoolPart], context: Context, serves_whole: bool, known: _Reading | None) -> _Reading:
    basis = node, parts, serves_whole
    if known and known.basis == basis:
        return known
    found = read_capacity(node, parts, context, serves_whole)
    cards, before = cards_of(found), node.last_seen.cards
    if before and is_driver_away(cards, before):
        return _Reading(basis, found, cards, True, recall_capacity(node, before, context, serves_whole))
    return _Reading(basis, found, cards, False, None)


def _at(reading: _Reading, now: datetime) -> NodeCapacity:
    """A copy with its record, and with the cards that it had if its driver has not been away for long."""
    node = reading.found.node
    seen = node.last_seen
    # A condition's own time starts again whenever its status does, as from False to Unknown.
    times = [now.replace(microsecond=0), seen.down_since, node.trouble and node.trouble.since]
    since = min(time for time in times if time)
    is_recent = now - since < GRACE
    # After that, it is taken as it is, unless something still tells of GPUs and none is offered.
    is_away = reading.is_away and (is_recent or (reading.found.has_gpus and not reading.cards))
    record = NodeRecord(
        cards=seen.cards if is_away else reading.cards,
        down_since=since if is_away or node.trouble else None,
    )
    found = reading.recalled if reading.recalled and is_recent else reading.found
    return replace(found, record=record, unreadable=reading.found.unreadable)


def _keep_slices_to_their_cards(nodes: Sequence[NodeCapacity]) -> None:
    """Cards that are only had whole add to their model's GB and compute, and no slice can use that part."""
    cuttable = [(each, each.offered) for each in nodes if each.on_demand and each.offered]
    if cuttable and any(each.only_whole for each in nodes):
        more = for_slices_alone(merged([card for _, card in cuttable]))
        for each, card in cuttable:
            each.scarce = {**each.scarce, **more}
            each.offered = replace(card, scarce=each.scarce)


def _cpu_types(nodes: Sequence[NodeCapacity]) -> set[str]:
    """The instance types that are known to come without GPUs."""
    with_gpus = {each.node.labels.get(_INSTANCE_TYPE) for each in nodes if each.has_gpus}
    without = {each.node.labels.get(_INSTANCE_TYPE, "") for each in nodes if CPU_ONLY in each.node.labels}
    return without - with_gpus - {""}


def _may_have_gpus(node: Node, cpu_types: set[str], now: datetime) -> bool:
    """Under DRA, nothing on a Node tells of its GPUs until the driver has published them."""
    if CPU_ONLY in node.labels or node.labels.get(_INSTANCE_TYPE) in cpu_types:
        return False
    if any(key.startswith(FEATURES) for key in node.labels):
        return False
    return bool(node.trouble) or now - node.ready_since < JOINING


def _judge(found: NodeCapacity, pool: Pool | None, now: datetime, is_offered: bool) -> None:
    if found.unreadable and not found.gpus:
        found.state, found.cause = State.UNKNOWN, found.unreadable
        return
    down_for = now - since if (since := found.record.down_since) else None
    found.state, found.cause = judge(found.node, _lack(found, is_offered), down_for, found.is_new)
    if found.counts and pool and (strays := pool.strays_on(found.node)):
        found.state, found.stray_taints = State.UNUSABLE, strays
        found.cause = f"it has the taint {shown(strays)}, which other Nodes of the model lack"


def _lack(found: NodeCapacity, is_offered: bool) -> str:
    if found.cause:
        return found.cause
    if found.has_gpus and not found.amounts and not found.whole:
        return "; ".join(found.notes) or "it offers no GPU"
    if found.on_demand and is_offered and not found.profiles:
        return "it offers no slices, though other Nodes do; see that DAS's daemon runs on it"
    return ""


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
