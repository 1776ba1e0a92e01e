"""Each Node's cards: the slices held, by whom, and the largest that still fits. This is what `-o json` prints."""

from collections.abc import Iterable

from msgspec import Struct

from admission.inventory.room import CardUse, Held, NodeUse, size
from admission.inventory.states import State
from handlers.gpu.profile import Profile


class Slice(Struct, frozen=True):
    profile: str
    gb: int
    places: tuple[int, ...] | None
    """None where the allocator does not tell."""
    team: str
    kind: str
    name: str


class CardView(Struct, rename="camel"):
    name: str | None
    places: int | None
    """How many it has, if it is cut on demand and the driver tells."""
    slices: list[Slice]
    fits: str | None
    """The largest profile that does; empty if none does, and None if that cannot be told."""
    cause: str
    """Why it gives no slices, however few are held."""
    held_for: list[Slice]
    """The places that the controller keeps for a waiting workload."""


class NodeView(Struct, rename="camel"):
    name: str
    model: str
    state: str
    remarks: list[str]
    fits: str | None
    cards: list[CardView]
    on_unknown_cards: list[Slice]

    @property
    def slices(self) -> list[Slice]:
        return [*(each for card in self.cards for each in card.slices), *self.on_unknown_cards]


def view(use: NodeUse) -> NodeView:
    node, fitting = use.capacity, [_fitting(card, use) for card in use.cards]
    cards = [_card(card, _largest(fits)) for card, fits in zip(use.cards, fitting, strict=True)]
    known = [profile for each in fitting for profile in each or ()]
    fits = None if None in fitting else _largest(known)
    return NodeView(node.node.name, node.model, node.state.value, node.remarks, fits, cards, _slices(use.unplaced))


def _fitting(card: CardUse, use: NodeUse) -> list[Profile] | None:
    node = use.capacity
    if node.state is not State.USABLE or _cause(card):
        return []
    if card.is_known:
        return [*filter(None, [card.largest])]
    # Where only labels tell of the cards, all that is sure is that a Node without slices has room for any.
    return None if use.held or node.has_both_ways or not node.profiles else [*node.profiles]


def _largest(profiles: list[Profile] | None) -> str | None:
    return None if profiles is None else max(profiles, key=size).name if profiles else ""


def _cause(card: CardUse) -> str:
    gpu = card.gpu
    if gpu.taint and not gpu.usable:
        return f"tainted with {gpu.taint}"
    return "" if gpu.is_on_demand or gpu.slices else "offers no slices"


def _card(card: CardUse, fits: str | None) -> CardView:
    places = [place for device in card.gpu.devices if card.gpu.is_on_demand for place in device.places]
    count = max(places) + 1 if places else None
    return CardView(card.gpu.name or None, count, _slices(card.held), fits, _cause(card), _slices(card.kept))


def _slices(held: Iterable[Held]) -> list[Slice]:
    return [Slice(each.profile.name, each.profile.gb, each.places or None, *holder) for holder, each, _ in held]
