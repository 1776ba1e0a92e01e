"""Why an object is refused."""

from dataclasses import dataclass
from enum import StrEnum

from handlers.kube.patch import FieldError, TooMany


class Reason(StrEnum):
    """Why an object is refused. `make generate` copies the docstrings to docs/reference.md."""

    MALFORMED = "Malformed"
    """A field has the wrong type, containers share a name, or the object cannot be read."""
    BAD_PROFILE = "BadProfile"
    """The text after `nvidia.com/mig-` is not a profile."""
    BAD_COUNT = "BadCount"
    """A count is negative, fractional, too large, or unequal in requests and limits."""
    SLOW_TO_PLACE = "SlowToPlace"
    """The search for a Pod's slices could take more than `dra.maxSearchSteps`."""
    BAD_RECORD = "BadRecord"
    """The record cannot be read, or is of a newer version."""
    BAD_FALLBACK = "BadFallback"
    """A fallback list is malformed, too long, or not for exactly one container."""
    PROFILE_NOT_ALLOWED = "ProfileNotAllowed"
    """The profile is not in `allowedProfiles`."""
    OTHER_SCHEDULER = "OtherScheduler"
    """The Pod names a Node, or on DAS another scheduler."""
    AMBIGUOUS_REQUEST = "AmbiguousRequest"
    """Nothing tells which slices a container's charge stands for."""
    NOT_CHARGED = "NotCharged"
    """Slices would reach a Pod without Kueue having counted them."""
    MISCOUNTED = "Miscounted"
    """The job's framework would take each GB of the charge for a GPU."""
    FROZEN = "Frozen"
    """An update changes a Pod's slices, record or profile annotation."""
    QUEUE_MOVE = "QueueMove"
    """The job would move between a MultiKueue queue and a local one."""
    NOT_ROUTED = "NotRouted"
    """The first MultiKueue AdmissionCheck is created while the controller is down."""
    RESTART = "Restart"
    """The update would restart a running job, and `resize.onRestart` is `deny`."""
    FREE_GROWTH = "FreeGrowth"
    """The workload would grow, and Kueue would not count it. Or Kueue would free the quota of Pods that stay."""
    CLAIM_TEMPLATE = "ClaimTemplate"
    """A ResourceClaimTemplate is missing, cannot be made, or has slicetoll's name and other content."""
    BAD_CLAIM = "BadClaim"
    """A user's own claim does not say how many GPUs it takes, or which."""
    NOT_OFFERED = "NotOffered"
    """No Node offers a GPU under the name that is asked for."""
    NO_PRIORITIZED_LIST = "NoPrioritizedList"
    """Fallbacks need `DRAPrioritizedList`, which the API server has off."""
    BAD_MEMORY = "BadMemory"
    """`slicetoll.io/gpu-memory` is not a size, or stands beside a profile."""
    NO_MODEL = "NoModel"
    """No GPU model can serve the Pod."""
    UNQUEUED = "Unqueued"
    """A GPU is asked for outside any queue, and `unqueued` is `auto` or `deny`."""
    SETTINGS_CHANGED = "SettingsChanged"
    """The Pod's workload was charged under another `backend` or `quotaResource`."""
    TOO_LARGE = "TooLarge"
    """The object has too many templates or containers."""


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
