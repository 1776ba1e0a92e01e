"""What a template asks for, whichever form it arrives in.

A container's resources come first. Where they name no slice, our record speaks for the container; where there is
no record, DAS's annotation does. The charge that a template arrives with is never a request.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

from handlers.core.das_annotation import annotated_slices, attribute
from handlers.core.record import Record, parse_record
from handlers.core.refusal import Reason, Refused
from handlers.core.resources import slices_in_resources
from handlers.core.settings import Settings
from handlers.core.slice_request import SliceRequest, SliceRequests, first_payer, peak, pod_gb, pod_slices
from handlers.core.template import OwnedFields, Template
from handlers.gpu.fallback import EXAMPLE
from handlers.gpu.profile import MOST_SLICES, Slices, total_gb
from handlers.kube.names import DAS_PROFILES, NVIDIA_SLICE, RECORD, RECORD_ENV, RUNTIME_CLASS, SCHEDULER
from handlers.kube.quantity import parse_whole
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, dig, items


@dataclass(frozen=True, slots=True)
class ReadOptions:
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
    found: OwnedFields
    requests: SliceRequests
    in_resources: dict[str, Slices]
    """The containers that name their slices as resources."""
    charged_gb: dict[str, int]
    """The charge that each container arrived with."""
    record: Record | None = None
    das_annotation: Slices | None = None
    """DAS's annotation, where there is no record."""

    @property
    def total_charged_gb(self) -> int:
        return peak(self.template.containers, self.charged_gb)

    @property
    def plain(self) -> set[str]:
        """The containers that ask under NVIDIA's names alone, which Kueue either counts or will not admit."""
        return {
            container.name
            for container, (limits, requests) in zip(self.template.containers, self.found.resources, strict=True)
            if self.in_resources.get(container.name)
            and all(name.startswith(NVIDIA_SLICE) for name in limits | requests)
        }

    def is_charged(self, backend: str) -> bool:
        """Whether Kueue, reading the template as it is, would charge for all that its Pods can be given."""
        if any(any(slices.values()) for slices in self.in_resources.values()):
            return False
        if self.das_annotation and backend == "das":
            return self.total_charged_gb >= total_gb(self.das_annotation)
        return self.total_charged_gb >= pod_gb(self.template.containers, self.requests, backend)

    def prior(self, settings: Settings) -> Record:
        """What was written here before. DAS's webhook keeps no record, but always sets both of its fields."""
        if self.record or not self.das_annotation:
            return self.record or Record()
        das = settings.das
        return Record(written={SCHEDULER: das.scheduler_name, RUNTIME_CLASS: das.runtime_class_name})


AS_WRITTEN = ReadOptions()
DERIVED = ReadOptions(derived=True)


def read_intent(
    template: Template, settings: Settings, options: ReadOptions = AS_WRITTEN, found: OwnedFields | None = None
) -> Intent:
    """`found` is the template's footprint, if it has been read already."""
    quota = settings.quota_resource
    found = found or template.read(quota)
    intent = Intent(template, found, {}, {name: {} for name in options.taken_out} if options.taken_out else {}, {})
    for container, resources in zip(template.containers, found.resources, strict=True):
        limits, requests = resources
        if limits or requests:
            if (slices := slices_in_resources(container, resources, quota)) is not None:
                intent.in_resources[container.name] = slices
            if (charge := requests.get(quota, limits.get(quota))) and (gb := parse_whole(charge)):
                intent.charged_gb[container.name] = gb

    annotations = options.annotations or found.annotations
    wanted = intent.in_resources
    if RECORD in annotations:
        wanted = _with_record(intent, annotations[RECORD], options)
    elif intent.charged_gb and (carried := _carried_record(intent)) is not None:
        wanted = _with_record(intent, carried, options)
    elif DAS_PROFILES in annotations:
        wanted = _with_das_annotation(intent, annotations[DAS_PROFILES], options)

    for name, slices in wanted.items():
        if 0 in slices.values():
            slices = {profile: count for profile, count in slices.items() if count}
        if slices:
            intent.requests[name] = SliceRequest(slices)
    if intent.requests:
        _check(intent)
        if settings.backend == "dra":
            _add_fallbacks(intent, options)
    return intent


def _carried_record(intent: Intent) -> object:
    """The record in a charged container's environment: how a TrainJob's reaches its Pods."""
    for container in intent.template.containers:
        if container.name in intent.charged_gb:
            for variable in reversed(items(container.node.data, "env")):
                if dig(variable, "name") == RECORD_ENV:
                    return variable.get("value")
    return None


def _with_record(intent: Intent, text: object, options: ReadOptions) -> dict[str, Slices]:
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
    strays = [name for name in intent.charged_gb if name not in recorded and name not in intent.in_resources]
    if strays and (orphans := [name for name in recorded if name not in present]):
        if len(strays) > 1 or len(orphans) > 1:
            raise _ambiguous(intent, strays[0])
        recorded[strays[0]] = recorded.pop(orphans[0])  # the container was renamed

    wanted = {name: ask.slices for name, ask in recorded.items() if name in present}
    for name, slices in intent.in_resources.items():
        merge = options.merging and slices and not present[name].one_resource
        wanted[name] = wanted.get(name, {}) | slices if merge else slices
    return wanted


def _with_das_annotation(intent: Intent, annotation: object, options: ReadOptions) -> dict[str, Slices]:
    others = {name: gb for name, gb in intent.charged_gb.items() if name not in intent.in_resources}
    containers = intent.template.containers
    try:
        intent.das_annotation = promised = annotated_slices(intent.template, annotation)
    except Refused:
        if others or not intent.in_resources:
            raise
        return intent.in_resources  # the annotation is about to be replaced
    if not promised or not containers:
        return intent.in_resources

    traced = attribute(promised, others, options.hints)
    if intent.in_resources:
        if traced is None:
            raise _ambiguous(intent, next(iter(others)))
        return traced | intent.in_resources
    if traced and sum(map(len, traced.values())) <= MOST_SLICES:
        needed = pod_slices(containers, {name: SliceRequest(slices) for name, slices in traced.items()})
        if all(needed.get(profile, 0) >= count for profile, count in promised.items()):
            return traced
    return {first_payer(containers, others).name: promised}


def _ambiguous(intent: Intent, name: str) -> Refused:
    return Refused(
        Reason.AMBIGUOUS_REQUEST,
        next(container for container in intent.template.containers if container.name == name).path(),
        f"nothing tells which slices the {intent.charged_gb[name]} GB of container {quoted(name)} stand for",
        "ask for nvidia.com/mig-<profile> in its limits, or remove its charge",
    )


def _check(intent: Intent) -> None:
    containers = intent.template.containers
    names = Counter(c.name for c in containers) if len(containers) > 1 else None
    for container in containers:
        if (not container.name and "" in intent.requests) or (names and names[container.name] > 1):
            raise Refused(
                Reason.MALFORMED,
                container.node.path("name"),
                "is used twice" if container.name else "is missing",
                "give each container a name of its own",
            )
    if sum([sum(ask.slices.values()) for ask in intent.requests.values()]) > MOST_SLICES:
        raise Refused(
            Reason.BAD_COUNT,
            intent.template.node.path(*intent.template.layout.spec),
            f"asks for more than {MOST_SLICES} slices in one Pod",
            "spread them over more Pods",
        )


def _add_fallbacks(intent: Intent, options: ReadOptions) -> None:
    if lists := intent.template.fallback_lists:
        if lists is not intent.template.inherited:
            lists.check(set(intent.requests))
        for name, annotation in lists.for_containers(list(intent.requests)).items():
            ask = intent.requests[name]
            if len(ask.slices) > 1:
                cause = f"is ambiguous: container {quoted(name)} asks for more than one profile"
                raise lists.refusal(annotation, cause, f"ask for one and list the others, as in {EXAMPLE}")
            # A workload's list serves templates with different first choices, so it may repeat one.
            ask.fallbacks = tuple(c for c in lists.parse(annotation) if ask.slices != {c.profile: c.devices})
    elif options.derived and intent.record:
        for name, ask in intent.requests.items():
            if (recorded := intent.record.containers.get(name)) and recorded.slices == ask.slices:
                ask.fallbacks = recorded.fallbacks
