"""What can be asked for here, and at what price."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from handlers.core.found_cards import Models
from handlers.core.refusal import Reason, Refused
from handlers.core.request.pricing import Pricing
from handlers.core.settings import Settings
from handlers.gpu.cards import Card
from handlers.gpu.profile import Profile
from handlers.gpu.scarcity import COUNTER, Scarce, scarcest
from handlers.gpu.whole import filling


@dataclass(eq=False)
class Catalog:
    settings: Settings
    backend: Pricing
    listed: Models
    """`gpus.models`."""
    allowed_profiles: frozenset[Profile]
    """The profiles that users may ask for. Empty allows any."""
    find_models: Callable[[], Models] = field(default=dict, kw_only=True)
    """Gives the GPU models that the cluster has. It may raise FactMissing."""

    @cached_property
    def found(self) -> Models:
        return self.find_models()

    @cached_property
    def models(self) -> Models:
        """The GPU models that are found or listed."""
        models = dict(self.found)
        for name, card in self.listed.items():
            is_built_in = isinstance(self.settings.gpus.models[name], str)
            models[name] = _corrected(card, models[name], is_built_in) if name in models else card
        return models

    @cached_property
    def counters(self) -> Scarce:
        """What several profiles of some model draw on."""
        scarce = scarcest(card.scarce for card in self.found.values())
        return {name: each for name, each in scarce.items() if name.startswith(COUNTER)}

    def whole_card(self, model: str) -> Card | None:
        """The card by which a whole GPU of this model is counted. None if it cannot be cut, or its size is unknown."""
        cards = (self.found.get(model), self.listed.get(model))  # a table in the settings may leave profiles out
        return next((card for card in cards if card and not card.is_partial and filling(card.profiles)), None)

    def is_allowed(self, profile: Profile) -> bool:
        return not self.allowed_profiles or profile in self.allowed_profiles

    def check_allowed(self, profiles: list[Profile], path: Callable[[], str]) -> None:
        for profile in profiles:
            if not self.is_allowed(profile):
                remedy = f"use one of {', '.join(self.settings.allowed_profiles)}"
                raise Refused(Reason.PROFILE_NOT_ALLOWED, path(), f"profile {profile.name} is not offered here", remedy)


def _corrected(listed: Card, found: Card, is_built_in: bool) -> Card:
    """The settings say which profiles there are. An admin's table may lower a published size, but not raise it."""
    sizes = {}
    for profile, given in listed.profiles.items():
        published = found.profiles.get(profile)
        sizes[profile] = min(given, published) if given and published and not is_built_in else published or given
    return Card(sizes, found.scarce)
