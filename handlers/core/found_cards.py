"""The GPU models that the controller has found on a ResourceFlavor's Nodes.

It keeps them in the flavor's annotation `slicetoll.io/cards`, which no tenant can write, and which outlasts both the
controller and the Nodes. It is a stored format.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache

import msgspec

from handlers.gpu.cards import Card, merged
from handlers.gpu.profile import parse_profile
from handlers.gpu.scarcity import Scarcity

FOUND_CARDS = "slicetoll.io/cards"

Models = Mapping[str, Card]
"""By the value of the Node label."""


class _Stored(msgspec.Struct, omit_defaults=True):
    profiles: dict[str, int | None]
    scarce: dict[str, Scarcity] = {}
    partial: bool = False


def format_cards(models: Models) -> str:
    stored = {
        model: _Stored(
            {profile.name: size for profile, size in card.profiles.items()}, {**card.scarce}, card.is_partial
        )
        for model, card in models.items()
    }
    return msgspec.json.encode(stored, order="deterministic").decode()


@lru_cache(maxsize=64)
def read_cards(text: str) -> Models | None:
    """None if there is no annotation, or it cannot be read. The controller then writes it anew."""
    try:
        stored = msgspec.json.decode(text, type=dict[str, _Stored])
    except (msgspec.DecodeError, RecursionError):
        return None
    models = {}
    for model, each in stored.items():
        profiles = {profile: size for name, size in each.profiles.items() if (profile := parse_profile(name))}
        if not profiles:
            return None
        models[model] = Card(profiles, each.scarce, each.partial)
    return models


def all_models(found: Iterable[Models | None]) -> dict[str, Card]:
    """Several flavors, or Nodes, may have one model."""
    cards: dict[str, list[Card]] = defaultdict(list)
    for models in found:
        for model, card in (models or {}).items():
            cards[model].append(card)
    return {model: merged(cards[model]) for model in sorted(cards)}
