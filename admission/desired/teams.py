"""A team, as its quota is worked out."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from admission.desired.loads import Load
from admission.inventory.queues import StoredQueue
from admission.inventory.terms import Terms


@dataclass(frozen=True, slots=True)
class Team:
    terms: Terms
    queue: StoredQueue | None = None
    """None if it does not exist yet."""
    loads: Mapping[str, Load] = field(default_factory=dict)
    """By flavor."""
    has_cohort: bool = True

    def load(self, flavor: str) -> Load:
        return self.loads.get(flavor) or Load()

    def has(self, flavor: str) -> Counter[str]:
        """Its nominal quota as it is stored."""
        return self.queue.nominal(flavor) if self.queue else Counter()
