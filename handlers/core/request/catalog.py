"""What can be asked for here, and at what price."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from handlers.core.refusal import Reason, Refused
from handlers.core.request.pricing import Pricing
from handlers.core.settings import Settings
from handlers.gpu.cards import Card
from handlers.gpu.profile import Profile


@dataclass(eq=False)
class Catalog:
    settings: Settings
    backend: Pricing
    models: Mapping[str, Card]
    """`gpus.models`, by the value of the Node label."""
    allowed_profiles: frozenset[Profile]
    """The profiles that users may ask for. Empty allows any."""

    def is_allowed(self, profile: Profile) -> bool:
        return not self.allowed_profiles or profile in self.allowed_profiles

    def check_allowed(self, profiles: list[Profile], path: Callable[[], str]) -> None:
        for profile in profiles:
            if not self.is_allowed(profile):
                remedy = f"use one of {', '.join(self.settings.allowed_profiles)}"
                raise Refused(Reason.PROFILE_NOT_ALLOWED, path(), f"profile {profile.name} is not offered here", remedy)
