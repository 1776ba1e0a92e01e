"""The contract between the rules and an allocator of slices.

A back end is a subclass in `handlers/backends/` and a line in that package's table. It must say how a Pod is given
its slices, in `complete`. The rest describes an allocator that holds each container's slices for as long as the Pod
lives, works under any scheduler, and needs nothing made beforehand; override what differs.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from handlers.core.facts import Source
from handlers.core.settings import Settings
from handlers.core.template.arithmetic import summed_slices
from handlers.gpu.profile import Slices
from handlers.gpu.request import Measure, SliceRequest, SliceRequests

if TYPE_CHECKING:
    from handlers.core.request.intent import Intent
    from handlers.core.review.plan import Plan
    from handlers.core.review.review import Review
    from handlers.core.template.template import Container, Template


class RequiredClass(NamedTuple):
    """A cluster-wide object without which no Pod with slices can start."""

    api_version: str
    kind: str
    name: str
    installed_by: str
    setting: str


class Backend(ABC):
    has_fallbacks: ClassVar[bool] = False
    """Whether it can give a Pod the first that is free of several alternatives."""
    uses_claims: ClassVar[bool] = False
    """Whether Pods get ResourceClaims, from templates that their review creates. If not, they keep the quota
    resource, and Nodes must offer it."""
    watched: ClassVar[Mapping[Source[Any], str]] = {}
    """The facts that its reviews need, each with the label selector of its watch."""
    device_prefix: ClassVar[str] = ""
    """That of the resources under which Pods request their devices, if they do. Nodes must offer them."""
    pod_settings: ClassVar[tuple[str, ...]] = ()
    """Its own settings that shape a template or a Pod, by their paths in the settings file."""
    needed_settings: ClassVar[Mapping[str, object]] = {}
    """Those that are accepted with other values, though queued Pods then get no slice."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def required_class(self) -> RequiredClass | None:
        return None

    # What a Pod costs.

    def pod_slices(self, containers: Sequence["Container"], requests: SliceRequests) -> Slices:
        """The first choices that are set aside for one Pod."""
        return summed_slices(requests)

    def pod_total(self, containers: Sequence["Container"], requests: SliceRequests, measure: Measure) -> int:
        """The most that the slices of one Pod can count."""
        return sum(request.worst(measure) for request in requests.values())

    def pod_gb(self, containers: Sequence["Container"], requests: SliceRequests) -> int:
        return self.pod_total(containers, requests, lambda profile: profile.gb)

    def least_gb(self, intent: "Intent") -> int:
        """The charge with which a stored template counts as charged. An earlier writer may have counted less."""
        return self.pod_gb(intent.template.containers, intent.requests)

    def unpaid_gb(self, review: "Review", intent: "Intent") -> int:
        """What a controller's Pod asks for that Kueue has not seen by name, so that its charge must cover it."""
        pod, from_template = intent.template, review.is_counted_from_template
        seen = intent.under_nvidia_names if from_template else intent.in_resources.keys()
        unseen = {
            name: request
            for name, request in intent.requests.items()
            if (name not in seen or (from_template and request.fallbacks)) and not self.has_claim(pod, name, request)
        }
        return self.pod_gb(pod.containers, unseen)

    def check_stored(self, intent: "Intent") -> None:  # noqa: B027
        """Refuse the Pod of a template that was charged for another back end, unless it can be served as it is."""

    # What is written.

    @abstractmethod
    def complete(self, plan: "Plan", review: "Review") -> None:
        """Finish the plan of a charged template, or of a Pod, in the form that the allocator understands."""

    def can_replace(self, field: str, value: Any) -> bool:
        """Whether a field that we would fill in holds no choice that its user would miss."""
        return value is None or value == ""

    def check_scheduler(self, scheduler: Any, path: str) -> None:  # noqa: B027
        """Refuse a scheduler under which a Pod could not get its slices."""

    def reads_zero_as_one(self, scheduler: Any) -> bool:
        """Whether this scheduler would cut a slice for a count of 0."""
        return False

    def validate(self, review: "Review") -> None:  # noqa: B027
        """Refuse what can only be judged over a whole queued workload."""

    # Claims, which Kueue cannot price by itself.

    def has_claim(self, pod: "Template", container: str, request: SliceRequest) -> bool:
        """Whether a Pod has traded this container's charge for its claim."""
        return False

    def names_claims(self, template: "Template") -> bool:
        """Whether a template or Pod names a claim that we give."""
        return False

    def take_claims(self, review: "Review", pod_set: "Template") -> list[SliceRequest]:
        """Take the claims that we price out of a Workload's pod set, and give what they ask for."""
        return []
