"""Why an object is refused."""

from dataclasses import dataclass
from enum import StrEnum

from handlers.kube.patch import FieldError, TooMany


class Reason(StrEnum):
    """Why an object is refused. docs/reference.md explains each."""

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
    BAD_MEMORY = "BadMemory"
    NO_MODEL = "NoModel"
    UNQUEUED = "Unqueued"
    SETTINGS_CHANGED = "SettingsChanged"
    TOO_LARGE = "TooLarge"


@dataclass(frozen=True, slots=True)
class Refusal:
    reason: Reason
    path: str
    cause: str
    remedy: str

    @classmethod
    def of(cls, error: FieldError) -> "Refusal":
        return cls(Reason.TOO_LARGE if isinstance(error, TooMany) else Reason.MALFORMED, *error.args)

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}; {self.remedy} ({self.reason})"


class Refused(Exception):
    """Ends the work on one template; the refusal goes into the Decision."""

    def __init__(self, reason: Reason, path: str, cause: str, remedy: str) -> None:
        self.refusal = Refusal(reason, path, cause, remedy)
        super().__init__(str(self.refusal))


def settings_changed(path: str, charged: str, now: str) -> Refused:
    """For the new Pod of a workload that was stored under settings that cannot be carried over."""
    cause = f"its workload was charged {charged}, but the setting {now}"
    return Refused(Reason.SETTINGS_CHANGED, path, cause, "delete the workload and create it again from its manifest")
