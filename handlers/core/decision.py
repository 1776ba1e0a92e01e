"""What a review comes to."""

from dataclasses import dataclass, field

from handlers.core.refusal import Refusal
from handlers.kube.unstructured import Json


@dataclass(slots=True)
class Decision:
    """A refused object has no patch and no prerequisites."""

    patch: list[Json] = field(default_factory=list)
    """RFC 6902 operations against the object under review."""
    refusals: list[Refusal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    prerequisites: list[Json] = field(default_factory=list)
    """Whole ResourceClaimTemplates, with name and namespace, that must exist before the object does."""
    audited: "Decision | None" = field(default=None, compare=False, repr=False)
    """In audit mode, the decision that was not enforced."""

    @property
    def allowed(self) -> bool:
        return not self.refusals
