"""Why an object is refused."""

from dataclasses import dataclass
from enum import StrEnum


class Reason(StrEnum):
    """Why an object is refused. docs/refusals.md explains each."""

    MALFORMED = "Malformed"
    BAD_PROFILE = "BadProfile"
    BAD_COUNT = "BadCount"
    BAD_RECORD = "BadRecord"
    BAD_FALLBACK = "BadFallback"
    PROFILE_NOT_ALLOWED = "ProfileNotAllowed"
    OTHER_SCHEDULER = "OtherScheduler"
    AMBIGUOUS_REQUEST = "AmbiguousRequest"
    NOT_CHARGED = "NotCharged"
    FROZEN = "Frozen"
    QUEUE_MOVE = "QueueMove"
    RESTART = "Restart"
    FREE_GROWTH = "FreeGrowth"
    CLAIM_TEMPLATE = "ClaimTemplate"
    NO_PRIORITIZED_LIST = "NoPrioritizedList"


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: Reason
    path: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}; {self.remedy} ({self.reason})"


class Refused(Exception):
    """Ends the work on one template; the refusal goes into the Decision."""

    def __init__(self, reason: Reason, path: str, cause: str, remedy: str) -> None:
        self.refusal = Refusal(reason, path, cause, remedy)
        super().__init__(str(self.refusal))
