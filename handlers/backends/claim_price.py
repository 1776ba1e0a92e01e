"""What the claims that a template names ask for, in slices and in whole GPUs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from handlers.backends.claim_reader import Claimed, Devices, read_claimed, with_checked_memory
from handlers.backends.claims import TEMPLATE_NAME
from handlers.backends.placeholders import CLAIM_NAME, SHARED, is_ours, stands_for
from handlers.backends.whole_claims import WHOLE, named_whole_template
from handlers.core.facts import CLAIM_TEMPLATE, RESOURCE_CLAIM
from handlers.core.refusal import Reason, Refused
from handlers.core.request.models import reachable_models
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.gpu.cards import Card
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.gpu.fallback import Choice
from handlers.gpu.models import cost
from handlers.gpu.profile import Profile, is_other_gpu, is_slice, parse_profile
from handlers.gpu.request import SliceRequest
from handlers.gpu.scarcity import COUNTER
from handlers.gpu.whole import DEVICE, Whole
from handlers.kube.names import WHOLE_GPU
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, mapping, text

_NO_DEVICES = ("cpu", "memory", "ephemeral-storage", "pods", WHOLE_GPU, *COMPUTE_RESOURCES)


@dataclass(slots=True)
class Asked:
    slices: list[SliceRequest] = field(default_factory=list)
    whole: list[Whole] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.slices or self.whole)

    def add(self, other: "Asked") -> None:
        self.slices += other.slices
        self.whole += other.whole


def source_of(claim: Json) -> str:
    """The name that a placeholder for this entry of `resourceClaims` stands for."""
    if CLAIM_NAME in claim and (shared := text(claim, CLAIM_NAME)):
        return SHARED + shared
    return stands_for(text(claim, TEMPLATE_NAME))


def names_own_claims(templates: list[Template]) -> bool:
    for template in templates:  # loops, since every review comes this way
        for claim in template.claims:
            if not is_ours(source_of(claim)):
                return True
    return False


def title(source: str) -> str:
    if source.startswith(SHARED):
        return f"ResourceClaim {quoted(source.removeprefix(SHARED))}"
    return f"ResourceClaimTemplate {quoted(source)}"


def spec_of(review: Review, source: str) -> Json | None:
    """As a template's `spec`. None if it does not exist."""
    if source.startswith(WHOLE) and (whole := named_whole_template(source, review.settings, review.request.namespace)):
        return mapping(whole, "spec")
    return review.fact(RESOURCE_CLAIM if source.startswith(SHARED) else CLAIM_TEMPLATE, source.removeprefix(SHARED))


def claimed_by(review: Review, source: str) -> Claimed | None:
    spec = spec_of(review, source)
    return None if spec is None else read_claimed(spec, review.settings, review.facts)


def is_ours_to_price(review: Review, source: str, claimed: Claimed) -> bool:
    """Kueue can count a template without alternatives, if its Configuration maps the class to a resource."""
    devices = [each for request in claimed.requests for each in request]
    if not devices or (not review.settings.gpus.charge_whole and any(each.may_be_whole for each in devices)):
        return False
    if source.startswith(SHARED) or claimed.has_alternatives or review.kind.hides_claims:
        return True
    return not any(_is_mapped(review, each.class_name) for each in devices)


def _is_mapped(review: Review, device_class: str) -> bool:
    """Going by the queue: it has quota under the class's name, or has no GB and so must count GPUs in another way."""
    queue = review.its_queue()
    return device_class in queue.covered or (not queue.missing and review.settings.quota_resource not in queue.covered)


def may_count_devices(review: Review) -> bool:
    """Whether the queue covers a resource to which Kueue may map some class of devices."""
    queue, quota = review.its_queue(), review.settings.quota_resource
    others = (name for name in queue.covered if name != quota and name not in _NO_DEVICES)
    has_others = any(not (is_slice(n) or is_other_gpu(n) or n.startswith((COUNTER, "hugepages-"))) for n in others)
    return has_others or quota not in queue.covered


def by_profile(review: Review, profile: str = "1g.10gb") -> str:
    """The selector that a user can write."""
    return f"device.attributes['{review.settings.dra.driver}'].profile == '{profile}'"


def open_models(review: Review, template: Template) -> dict[str, Card]:
    """The GPU models that can be cut, and that both its queue and its own node selector leave."""
    return review.its_queue().with_a_flavor(reachable_models(template, review.context))


def price(review: Review, template: Template, source: str, claimed: Claimed, path: Callable[[], str]) -> Asked:
    """The most that it can be given. Raises Refused where that has no bound, or is not offered."""
    asked = Asked()
    for alternatives in claimed.requests:
        if any(each.number is None for each in alternatives):
            cause = f"{title(source)} asks for all the GPUs of a Node, however many, which no quota can count"
            raise Refused(Reason.BAD_CLAIM, path(), cause, "write allocationMode: ExactCount, and a count")
        if not (taking := [each for each in alternatives if each.number]):
            continue
        if any(each.may_be_whole for each in taking):
            forms = {DEVICE, *(name for each in taking for name in each.selection.profiles or ())}
            asked.whole.append(Whole(max(each.number or 0 for each in taking), frozenset(forms)))
            continue
        choices = [Choice(p, each.number or 0) for each in taking for p in _profiles(review, template, each)]
        request = SliceRequest.of([*dict.fromkeys(choices)]) if choices else None
        if request and is_ours(source):
            asked.slices.append(with_checked_memory(request, claimed.spec, review.settings))
            continue
        is_open = any(each.selection.profiles is None for each in taking)
        if not request or (is_open and not all(map(review.context.is_allowed, request.profiles))):
            example = next(iter(review.settings.allowed_profiles), "1g.10gb")
            cause = f"{title(source)} does not say which of the profiles that are offered here it asks for"
            raise Refused(Reason.BAD_CLAIM, path(), cause, f"give it a selector like {by_profile(review, example)}")
        review.context.check_allowed(request.profiles, path)
        asked.slices.append(request)
    return asked


def _profiles(review: Review, template: Template, devices: Devices) -> list[Profile]:
    """The dearest first."""
    if devices.selection.types == frozenset():
        return []
    if (named := devices.selection.profiles) is not None:
        found = {profile for name in named if (profile := parse_profile(name)) and profile.name == name}
    else:
        found = {profile for card in open_models(review, template).values() for profile in card.profiles}
    return sorted(found, key=lambda profile: (cost(profile), profile), reverse=True)
