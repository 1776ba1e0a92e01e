"""All that a decision depends on, other than the object."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from handlers.core.facts import Facts
from handlers.core.refusal import Reason, Refused
from handlers.core.settings import Settings
from handlers.gpu.cards import Card
from handlers.gpu.profile import Profile

if TYPE_CHECKING:
    from handlers.core.review.backend import Backend
    from handlers.core.template.kind import Registry


@dataclass(eq=False)
class BaseContext:
    """handlers.Context fills this in: the core cannot import the kinds or the back ends."""

    settings: Settings
    facts: Facts | None
    kinds: "Registry"
    backend: "Backend"
    models: Mapping[str, Card]
    """`gpus.models`, by the value of the Node label."""
    allowed_profiles: frozenset[Profile]
    """Empty if all are."""

    def is_allowed(self, profile: Profile) -> bool:
        return not self.allowed_profiles or profile in self.allowed_profiles

    def check_allowed(self, profiles: list[Profile], path: Callable[[], str]) -> None:
        for profile in profiles:
            if not self.is_allowed(profile):
                remedy = f"use one of {', '.join(self.settings.allowed_profiles)}"
                raise Refused(Reason.PROFILE_NOT_ALLOWED, path(), f"profile {profile.name} is not offered here", remedy)
