"""One Node's cards: from its ResourceSlices, or else from its labels, or as they were last seen."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from admission.inventory.counters import assumed_scarce, most_on_a_card
from admission.inventory.devices import Device, Gpu, PoolPart, Unknown, published_gpus
from admission.inventory.labels import COUNT, MEMORY, PRODUCT, card_gb, das_profiles, has_gpus, number, read_labels
from admission.inventory.nodes import ADVERTISED, LABELLED, Node
from admission.inventory.products import CardSetting, identify, is_other_card, label_value, plain, published_sizes
from admission.inventory.records import Cards, LikeCards, NodeRecord
from admission.inventory.states import State
from admission.inventory.taints import Taint
from admission.output.wording import counted, listed
from handlers import Context
from handlers.gpu.cards import Card
from handlers.gpu.compute import compute_resources
from handlers.gpu.profile import Profile, parse_profile
from handlers.gpu.scarcity import COUNTER, Scarce, scarcest
from handlers.gpu.whole import DEVICE, RESOURCE, filling
from handlers.kube.names import NVIDIA_SLICE, WHOLE_GPU
from handlers.kube.quantity import parse_whole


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
    offered: Card | None = None
    """The slices that it has, whatever the settings say, at their published sizes where there are any."""
    scarce: Scarce = field(default_factory=dict)
    """What each card that is cut on demand has less of than the four quotas suppose."""
    is_recalled: bool = False
    """Whether its cards are taken from a record, which has no sizes or places."""
    gpus: Sequence[Gpu] = ()
    on_demand: int = 0
    """The cards that can be cut as Pods ask."""
    per_card: Counter[str] = field(default_factory=Counter)
    """The four quotas of the smallest card that is cut on demand."""
    cards_with: Counter[Profile] = field(default_factory=Counter)
    """For each profile of its model, how many of those cards offer it."""
    cut: Counter[Profile] = field(default_factory=Counter)
    """The usable slices that are cut already."""
    amounts: Counter[str] = field(default_factory=Counter)
    """The four quotas of all that can be had in slices."""
    profiles: frozenset[Profile] = frozenset()
    """The profiles that the driver or DAS offers here."""
    whole: int = 0
    """What Pods can have of nvidia.com/gpu."""
    claimable: Counter[str] = field(default_factory=Counter)
    """The whole GPUs that a Pod can get by a claim, in each form of `handlers.gpu.whole`."""
    serves_resource: bool = False
    """Whether the scheduler turns nvidia.com/gpu into a claim by itself."""
    has_both_ways: bool = False
    """Whether some card can be had whole as well as in slices."""
    notes: list[str] = field(default_factory=list)
    """Why some of its cards are not counted."""
    unreadable: str = ""
    """Why its cards cannot be read. For a while, those that it last had stand in."""
    stray_taints: frozenset[Taint] = frozenset()
    """The taints that it has and its pool lacks. Empty if it is out of service for another cause."""
    is_new: bool = False
    """Whether it is too early to say that it has no GPUs."""
    record: NodeRecord = field(default_factory=NodeRecord)
    """What is to be remembered of it."""

    @property
    def counts(self) -> bool:
        return self.state in (State.USABLE, State.BRIEFLY_DOWN)

    @property
    def takes_pods(self) -> bool:
        """Whether the scheduler would place a Pod here now, if that tolerates the Node's taints."""
        return self.state is State.USABLE or bool(self.stray_taints)

    def most(self, resource: str) -> int:
        """What its cards hold of one of the four quotas, of a counter, of whole GPUs, or of one profile."""
        if resource.startswith(COUNTER) and (each := self.scarce.get(resource)):
            return self.on_demand * each.most + sum(each.of(profile) * count for profile, count in self.cut.items())
        if not (profile := parse_profile(resource.removeprefix(NVIDIA_SLICE))):
            return self.whole if resource == WHOLE_GPU else self.amounts[resource]
        card = self.card if self.card and profile in self.card.profiles else None
        return self.cut[profile] + (self.on_demand * most_on_a_card(card, self.scarce, profile) if card else 0)

    @property
    def whole_forms(self) -> Counter[str]:
        served = self.claimable[DEVICE] if self.serves_resource else 0
        return self.claimable + Counter({RESOURCE: max(self.node.offers(WHOLE_GPU), served)})

    @property
    def only_whole(self) -> int:
        """Its cards that are handed out whole, and are never cut."""
        cards = len(self.gpus) or self.whole
        if self.has_both_ways:
            return max(0, min(self.whole, cards) - self.on_demand)
        return min(self.whole, cards - self.on_demand)

    @property
    def withholds_whole(self) -> bool:
        """Whether the driver has whole cards here that no Pod can get by asking for nvidia.com/gpu."""
        return not self.whole and any(gpu.can_be_whole for gpu in self.gpus)

    @property
    def is_handed_out_twice(self) -> bool:
        """Whether a device plugin offers cards that the DRA driver publishes. Each may have some of a Node's cards."""
        node, published = self.node, sum(1 for gpu in self.gpus if gpu.devices)
        others = node.allocatable.keys() - node.written(ADVERTISED).keys()
        has_slices = any(node.offers(name) for name in others if name.startswith(NVIDIA_SLICE))
        offered = node.offers(WHOLE_GPU) + (1 if has_slices else 0)
        return bool(published and offered) and published + offered > (parse_whole(node.labels.get(COUNT)) or 0)

    @property
    def remarks(self) -> list[str]:
        if not self.counts:
            return [f"left out, since {self.cause}"]
        if self.cause:
            return [*self.notes, f"still counted, though {self.unreadable or self.cause}"]
        return self.notes


def offer(gb: int, units: int, context: Context, count: int = 1) -> Counter[str]:
    """The four quotas of so many cards, or slices, of one size."""
    each = {context.settings.quota_resource: gb} | compute_resources(units)
    return +Counter({name: amount * count for name, amount in each.items()})


def read_capacity(node: Node, parts: list[PoolPart], context: Context, serves_whole: bool) -> NodeCapacity:
    """`serves_whole` says whether a DeviceClass answers to nvidia.com/gpu."""
    label = context.settings.gpus.node_label
    had_gpus = label in node.written(LABELLED) or node.labels.get(label) in context.listed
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
        return NodeCapacity(node, has_gpus=True, model=node.labels.get(label, ""), unreadable=str(cause))
    return found


def cards_of(found: NodeCapacity) -> Cards | None:
    """What the Node's record is to say of its cards. None if it offers nothing."""

    def likeness(gpu: Gpu) -> tuple[str, int, bool, tuple[tuple[str, int], ...]]:
        devices = Counter(device.profile.name if device.profile else "" for device in gpu.usable)
        return gpu.product, gpu.mib, gpu.is_on_demand, tuple(sorted(devices.items()))

    if not found.amounts and not found.whole and not any(gpu.devices for gpu in found.gpus):
        return None
    alike = Counter(likeness(gpu) for gpu in found.gpus if gpu.usable or not gpu.devices)
    scarce = {likeness(gpu): dict(gpu.scarce) for gpu in found.gpus if gpu.scarce is not None}
    gpus = (LikeCards(count, *each[:3], dict(each[3]), scarce.get(each)) for each, count in sorted(alike.items()))
    profiles = sorted(profile.name for profile in das_profiles(found.node))
    return Cards(tuple(gpus), tuple(profiles), found.node.offers(WHOLE_GPU))


def is_driver_away(now: Cards | None, before: Cards) -> bool:
    """Whether the DRA driver, DAS's daemon or the device plugin has stopped offering what it did."""
    if now is None:
        return True
    was_published, is_published = (any(each.devices for each in cards.gpus) for cards in (before, now))
    if was_published and not is_published:
        return bool(now.whole)  # if not, the driver is there, and has tainted every card
    return bool(before.das_profiles and not now.das_profiles and any(each.on_demand for each in now.gpus))


def recall_capacity(node: Node, cards: Cards, context: Context, serves_whole: bool) -> NodeCapacity | None:
    """The Node as it would be with these cards, or None if they cannot be counted. Their places are not known."""

    def gpu(like: LikeCards) -> Gpu:
        profiles = (parse_profile(name) for name in Counter(like.devices).elements())
        devices = (Device("", profile, like.product, 0, frozenset(), like.on_demand, None) for profile in profiles)
        return Gpu(like.product, like.mib, like.on_demand, devices=tuple(devices), scarce=like.scarce)

    gpus = [each for like in cards.gpus for each in [gpu(like)] * like.count]
    found = NodeCapacity(node, has_gpus=True, gpus=gpus, whole=cards.whole, is_recalled=True)
    if any(each.devices for each in gpus):
        _add_published(found, gpus, context, serves_whole)
    else:
        found.on_demand = sum(each.is_on_demand for each in gpus)
        found.has_both_ways = bool(found.whole) and 0 < found.on_demand == len(gpus)
    if not context.backend.uses_claims:
        found.profiles = frozenset(filter(None, map(parse_profile, cards.das_profiles)))
    try:
        _add_model(found, context)
        _add_amounts(found, context)
    except Unknown:
        return None
    return found


def _add_published(found: NodeCapacity, gpus: list[Gpu], context: Context, serves_whole: bool) -> None:
    found.gpus = gpus
    profiles: set[Profile] = set()
    for gpu in gpus:
        profiles.update(slices := gpu.slices)
        if not gpu.is_on_demand:
            found.cut += slices
        elif slices:
            found.on_demand += 1
        if taint := gpu.taint:
            found.notes.append(f"the driver has tainted {gpu.name} with {taint}, so that is not counted")
    found.profiles = frozenset(profiles if context.backend.uses_claims else das_profiles(found.node))
    whole = [gpu for gpu in gpus if gpu.can_be_whole]
    found.serves_resource = serves_whole
    gives_claims = context.backend.uses_claims and context.settings.gpus.charge_whole
    if serves_whole or gives_claims:
        found.claimable[DEVICE] = len(whole)
    for gpu in gpus if gives_claims else ():
        profile = filling(gpu.slices) if gpu.is_on_demand and not gpu.can_be_whole else None
        if profile and context.is_allowed(profile):
            found.claimable[profile.name] += 1
    found.whole = max(found.whole, found.claimable.total())
    found.has_both_ways = bool(found.on_demand and found.whole) and (
        any(gpu.is_on_demand for gpu in whole) or found.whole > len(whole)
    )
    if uncut := sum(not gpu.is_on_demand for gpu in whole):
        remedy = (
            "if they have MIG, turn on the driver's gate DynamicMIG, and on an A100 or A30 MIG mode too. That gate"
            " needs v0.4.0, is alpha, and destroys a Node's existing slices, so drain it first"
        )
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
    sizes = published_sizes(device for gpu in gpus for device in gpu.devices)
    found.card_setting, found.card = identify(product or found.model, mib, offered, sizes)
    if not found.card and found.cut and not found.on_demand:
        found.card = Card(dict.fromkeys(sizes), is_partial=True)
    identified = found.card
    if given := context.listed.get(found.model):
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
    if card := identified or found.card:
        on_demand = (gpu for gpu in gpus if gpu.is_on_demand)
        found.scarce = scarcest(assumed_scarce(card) if gpu.scarce is None else gpu.scarce for gpu in on_demand)
        found.offered = _offered(found, card, sizes)


def _offered(found: NodeCapacity, card: Card, published: Mapping[Profile, int | None]) -> Card | None:
    if not found.on_demand and not found.cut:
        return None
    sizes = {profile: size or card.profiles.get(profile) for profile, size in published.items()}
    is_partial = not found.on_demand
    return Card(sizes or dict.fromkeys(found.profiles) | dict(card.profiles), found.scarce, is_partial)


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
