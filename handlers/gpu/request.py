"""What one container asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from handlers.gpu.fallback import Choice
from handlers.gpu.profile import Profile, Slices, total_gb

Measure = Callable[[Profile], int]
"""How much of some resource one slice counts."""


@dataclass(slots=True)
class SliceRequest:
    """A container's first choice, and what else would do."""

    slices: Slices
    fallbacks: tuple[Choice, ...] = ()
    memory: int = 0
    """The usable bytes that were asked for, if we chose the profiles."""

    @classmethod
    def of(cls, choices: Sequence[Choice]) -> "SliceRequest":
        first, *fallbacks = choices
        return cls({first.profile: first.devices}, tuple(fallbacks))

    @property
    def alternatives(self) -> list[Slices]:
        return [self.slices, *({choice.profile: choice.devices} for choice in self.fallbacks)]

    @property
    def gb(self) -> int:
        """The dearest alternative."""
        first = total_gb(self.slices)
        return max(first, *(choice.gb for choice in self.fallbacks)) if self.fallbacks else first

    @property
    def devices(self) -> int:
        """The fewest devices that the container can end up with."""
        return min([sum(self.slices.values()), *(choice.devices for choice in self.fallbacks)])

    @property
    def profiles(self) -> list[Profile]:
        return [*self.slices, *(choice.profile for choice in self.fallbacks)]

    def worst(self, measure: Measure) -> int:
        """The most that any alternative counts."""
        most = 0
        for profile, count in self.slices.items():
            most += measure(profile) * count
        for choice in self.fallbacks:
            most = max(most, measure(choice.profile) * choice.devices)
        return most


SliceRequests = dict[str, SliceRequest]
"""By container name. A container that asks for nothing has no entry."""
