"""The contract between the rules and an allocator of slices.

A back end is a subclass in `handlers/backends/` and a line in that package's table. It must say how a Pod is given
its slices, in `complete`. The rest, with `Pricing`, describes an allocator that holds each container's slices for as
long as the Pod lives, works under any scheduler, and needs nothing made beforehand; override what differs.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

from handlers.core.facts import Source
from handlers.core.request.intent import Intent
from handlers.core.request.pricing import Pricing
from handlers.core.review.plan import Plan
from handlers.core.review.subject import Subject
from handlers.core.settings import Settings


class RequiredClass(NamedTuple):
    """A cluster-wide object without which no Pod with slices can start."""

    api_version: str
    kind: str
    name: str
    installed_by: str
    setting: str


class Backend(Pricing, ABC):
    uses_claims: ClassVar[bool] = False
    """Whether Pods get ResourceClaims, from templates that their review creates. If not, they keep the quota
    resource, and Nodes must offer it."""
    watched: ClassVar[Mapping[Source[Any], str]] = {}
    """The facts that its reviews need, each with the label selector of its watch."""
    device_prefix: ClassVar[str] = ""
    """The prefix of the resources by which Pods request their devices, if they do. Nodes must offer those."""
    pod_settings: ClassVar[tuple[str, ...]] = ()
    """Its own settings that shape a template or a Pod, by their paths in the settings file."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @property
    def required_class(self) -> RequiredClass | None:
        return None

    # What was paid.

    def least_gb(self, intent: Intent) -> int:
        """The charge with which a stored template counts as charged. 0.1.0 and DAS may have counted less."""
        return self.pod_charge(intent.requests)

    def unpaid_gb(self, subject: Subject, intent: Intent) -> int:
        """What a controller's Pod asks for that Kueue has not seen by name, so that its charge must cover it."""
        pod, from_template = intent.template, subject.is_counted_from_template
        seen = intent.under_nvidia_names if from_template else intent.in_resources.keys()
        unseen = {
            name: request
            for name, request in intent.requests.items()
            if (name not in seen or (from_template and request.fallbacks)) and not self.has_claim(pod, name, request)
        }
        return self.pod_charge(unseen)

    def check_stored(self, intent: Intent) -> None:
        """Refuse the Pod of a template that was charged for another back end, unless it can be served as it is."""

    def check_placeable(self, intent: Intent) -> None:
        """Refuse a new request that the allocator cannot settle in good time."""

    # What is written.

    @abstractmethod
    def complete(self, plan: Plan, subject: Subject) -> None:
        """Finish the plan of a charged template, or of a Pod, in the form that the allocator understands."""

    def can_replace(self, field: str, value: Any) -> bool:
        """Whether a field that we would fill in holds no choice that its user would miss."""
        return value is None or value == ""

    def check_scheduler(self, scheduler: Any, path: str) -> None:
        """Refuse a scheduler under which a Pod could not get its slices."""

    def reads_zero_as_one(self, scheduler: Any) -> bool:
        """Whether this scheduler would cut a slice for a count of 0."""
        return False
