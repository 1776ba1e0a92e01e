"""What one container asks for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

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
    checks_memory: bool = False
    """Whether the allocator passes over a slice with less. One name has different sizes on different cards."""
    wanted: int = field(default=1, compare=False, repr=False)
    """How many slices a request for memory is to get, until its profile is chosen."""

    @classmethod
    def of(cls, choices: Sequence[Choice], memory: int = 0, checks_memory: bool = False) -> "SliceRequest":
        first, *fallbacks = choices
        return cls({first.profile: first.devices}, tuple(fallbacks), memory, checks_memory)

    @property
    def count(self) -> int:
        """The slices of its first choice."""
        return sum(self.slices.values()) or self.wanted

    @property
    def alternatives(self) -> list[Slices]:
        if not self.fallbacks:
            return [self.slices]
        return [self.slices, *({choice.profile: choice.devices} for choice in self.fallbacks)]

    @property
    def gb(self) -> int:
        """The dearest alternative."""
        first = total_gb(self.slices)
        return max(first, *(choice.gb for choice in self.fallbacks)) if self.fallbacks else first

    @property
    def is_priced_by_model(self) -> bool:
        """Whether its alternatives are ours, one for each model. A user's own list costs its dearest anywhere."""
        return bool(self.memory and self.fallbacks)

    @property
    def least_gb(self) -> int:
        """What it costs at the least, on any model."""
        return min(map(total_gb, self.alternatives)) if self.is_priced_by_model else self.gb

    @property
    def choices(self) -> list[Choice]:
        """The alternatives of a request with a single first choice."""
        return [*(Choice(profile, count) for profile, count in self.slices.items()), *self.fallbacks]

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
