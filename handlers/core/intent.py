"""What a template asks for, whichever form it arrives in.

A container's resources come first. Where they name no slice, our record speaks for the container; where there is
no record, DAS's annotation does. The charge that a template arrives with is never a request.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from handlers.core.das_annotation import attribute, promised_slices
from handlers.core.record import Record, parse_record
from handlers.core.refusal import Reason, Refused
from handlers.core.resources import stated_slices
from handlers.core.settings import Settings
from handlers.core.slice_request import Ask, Asks, first_payer, peak, pod_gb, pod_slices
from handlers.core.template import Footprint, Template
from handlers.gpu.fallback import EXAMPLE
from handlers.gpu.profile import MOST_SLICES, Slices, total_gb
from handlers.kube.names import DAS_PROFILES, NVIDIA_SLICE, RECORD, RECORD_ENV, RUNTIME_CLASS, SCHEDULER
from handlers.kube.quantity import parse_whole
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, dig, items


@dataclass(frozen=True, slots=True)
class Clues:
    """What is known of a template beyond its own fields."""

    derived: bool = False
    """It was copied from a charged template, and cannot see the fallbacks of the workload around that."""
    taken_out: frozenset[str] = frozenset()
    """Containers whose request an update has removed."""
    merging: bool = False
    """Slices that a container names are added to those on record, and do not replace them."""
    annotations: Json | None = None
    """Ours as they were stored, where an update has erased them."""
    hints: Mapping[str, Slices] = field(default_factory=dict)


@dataclass(slots=True)
class Intent:
    template: Template
    found: Footprint
    asks: Asks
    stated: dict[str, Slices]
    """The containers that name their slices as resources."""
    paid: dict[str, int]
    """The charge that each container arrived with."""
    record: Record | None = None
    promised: Slices | None = None
    """DAS's annotation, where there is no record."""

    @property
    def total_paid(self) -> int:
        return peak(self.template.containers, self.paid)

    @property
    def plain(self) -> set[str]:
        """The containers that ask under NVIDIA's names alone, which Kueue either counts or will not admit."""
        return {
            container.name
            for container, (limits, requests) in zip(self.template.containers, self.found.resources, strict=True)
            if self.stated.get(container.name) and all(name.startswith(NVIDIA_SLICE) for name in limits | requests)
        }

    def is_charged(self, backend: str) -> bool:
        """Whether Kueue, reading the template as it is, would charge for all that its Pods can be given."""
        if any(any(slices.values()) for slices in self.stated.values()):
            return False
        if self.promised and backend == "das":
            return self.total_paid >= total_gb(self.promised)
        return self.total_paid >= pod_gb(self.template.containers, self.asks, backend)

    def prior(self, settings: Settings) -> Record:
        """What was written here before. DAS's webhook keeps no record, but always sets both of its fields."""
        if self.record or not self.promised:
            return self.record or Record()
        das = settings.das
        return Record(written={SCHEDULER: das.scheduler_name, RUNTIME_CLASS: das.runtime_class_name})


NO_CLUES = Clues()
DERIVED = Clues(derived=True)


def read_intent(
    template: Template, settings: Settings, clues: Clues = NO_CLUES, found: Footprint | None = None
) -> Intent:
    """`found` is the template's footprint, if it has been read already."""
    quota = settings.quota_resource
    found = found or template.read(quota)
    intent = Intent(template, found, {}, {name: {} for name in clues.taken_out} if clues.taken_out else {}, {})
    for container, resources in zip(template.containers, found.resources, strict=True):
        limits, requests = resources
        if limits or requests:
            if (slices := stated_slices(container, resources, quota)) is not None:
                intent.stated[container.name] = slices
            if (charge := requests.get(quota, limits.get(quota))) and (gb := parse_whole(charge)):
                intent.paid[container.name] = gb

    annotations = clues.annotations or found.annotations
    wanted = intent.stated
    if RECORD in annotations:
        wanted = _with_record(intent, annotations[RECORD], clues)
    elif intent.paid and (carried := _carried_record(intent)) is not None:
        wanted = _with_record(intent, carried, clues)
    elif DAS_PROFILES in annotations:
        wanted = _with_promise(intent, annotations[DAS_PROFILES], clues)

    for name, slices in wanted.items():
        if 0 in slices.values():
            slices = {profile: count for profile, count in slices.items() if count}
        if slices:
            intent.asks[name] = Ask(slices)
    if intent.asks:
        _check(intent)
        if settings.backend == "dra":
            _add_fallbacks(intent, clues)
    return intent


def _carried_record(intent: Intent) -> object:
    """The record in a charged container's environment: how a TrainJob's reaches its Pods."""
    for container in intent.template.containers:
        if container.name in intent.paid:
            for variable in reversed(items(container.node.data, "env")):
                if dig(variable, "name") == RECORD_ENV:
                    return variable.get("value")
    return None


def _with_record(intent: Intent, text: object, clues: Clues) -> dict[str, Slices]:
    template = intent.template
    try:
        if not isinstance(text, str):
            raise ValueError("it is not a string")
        intent.record = parse_record(text)
    except ValueError as fault:
        raise Refused(
            Reason.BAD_RECORD,
            template.annotation_path(RECORD),
            f"cannot be read: {fault}",
            "remove it and ask for nvidia.com/mig-<profile> in the container's limits",
        ) from None

    recorded = intent.record.containers
    present = {container.name: container for container in template.containers}
    strays = [name for name in intent.paid if name not in recorded and name not in intent.stated]
    if strays and (orphans := [name for name in recorded if name not in present]):
        if len(strays) > 1 or len(orphans) > 1:
            raise _ambiguous(intent, strays[0])
        recorded[strays[0]] = recorded.pop(orphans[0])  # the container was renamed

    wanted = {name: ask.slices for name, ask in recorded.items() if name in present}
    for name, slices in intent.stated.items():
        merge = clues.merging and slices and not present[name].one_resource
        wanted[name] = wanted.get(name, {}) | slices if merge else slices
    return wanted


def _with_promise(intent: Intent, annotation: object, clues: Clues) -> dict[str, Slices]:
    others = {name: gb for name, gb in intent.paid.items() if name not in intent.stated}
    containers = intent.template.containers
    try:
        intent.promised = promised = promised_slices(intent.template, annotation)
    except Refused:
        if others or not intent.stated:
            raise
        return intent.stated  # the annotation is about to be replaced
    if not promised or not containers:
        return intent.stated

    traced = attribute(promised, others, clues.hints)
    if intent.stated:
        if traced is None:
            raise _ambiguous(intent, next(iter(others)))
        return traced | intent.stated
    if traced and sum(map(len, traced.values())) <= MOST_SLICES:
        needed = pod_slices(containers, {name: Ask(slices) for name, slices in traced.items()})
        if all(needed.get(profile, 0) >= count for profile, count in promised.items()):
            return traced
    return {first_payer(containers, others).name: promised}


def _ambiguous(intent: Intent, name: str) -> Refused:
    return Refused(
        Reason.AMBIGUOUS_REQUEST,
        next(container for container in intent.template.containers if container.name == name).path(),
        f"nothing tells which slices the {intent.paid[name]} GB of container {quoted(name)} stand for",
        "ask for nvidia.com/mig-<profile> in its limits, or remove its charge",
    )


def _check(intent: Intent) -> None:
    containers = intent.template.containers
    names = Counter(c.name for c in containers) if len(containers) > 1 else None
    for container in containers:
        if (not container.name and "" in intent.asks) or (names and names[container.name] > 1):
            raise Refused(
                Reason.MALFORMED,
                container.node.path("name"),
                "is used twice" if container.name else "is missing",
                "give each container a name of its own",
            )
    if sum([sum(ask.slices.values()) for ask in intent.asks.values()]) > MOST_SLICES:
        raise Refused(
            Reason.BAD_COUNT,
            intent.template.node.path(*intent.template.layout.spec),
            f"asks for more than {MOST_SLICES} slices in one Pod",
            "spread them over more Pods",
        )


def _add_fallbacks(intent: Intent, clues: Clues) -> None:
    if lists := intent.template.fallback_lists:
        if lists is not intent.template.inherited:
            lists.check(set(intent.asks))
        for name, annotation in lists.for_containers(list(intent.asks)).items():
            ask = intent.asks[name]
            if len(ask.slices) > 1:
                cause = f"is ambiguous: container {quoted(name)} asks for more than one profile"
                raise lists.refusal(annotation, cause, f"ask for one and list the others, as in {EXAMPLE}")
            # A workload's list serves templates with different first choices, so it may repeat one.
            ask.fallbacks = tuple(c for c in lists.parse(annotation) if ask.slices != {c.profile: c.devices})
    elif clues.derived and intent.record:
        for name, ask in intent.asks.items():
            if (recorded := intent.record.containers.get(name)) and recorded.slices == ask.slices:
                ask.fallbacks = recorded.fallbacks
