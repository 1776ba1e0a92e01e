"""What a template asks for, whichever form it arrives in.

There are three sources: each container's resources, our record and, where there is no record, the annotation that
DAS's webhook wrote. `precedence` says which counts. The charge that a template arrives with is never a request.
"""

from collections import Counter
from dataclasses import dataclass

from handlers.core.refusal import Reason, Refused
from handlers.core.request.das_annotation import annotated_slices, attribute
from handlers.core.request.models import choose_profiles
from handlers.core.request.precedence import AS_WRITTEN, ReadOptions
from handlers.core.request.record import Record, parse_record
from handlers.core.request.resources import is_zero, request_in_resources, without_zeros
from handlers.core.review.context import BaseContext
from handlers.core.settings import Das, Settings
from handlers.core.template.arithmetic import first_payer, peak, peak_slices, summed_slices
from handlers.core.template.template import OwnedFields, Template
from handlers.gpu.fallback import EXAMPLE
from handlers.gpu.profile import MOST_SLICES, Slices
from handlers.gpu.request import SliceRequest, SliceRequests
from handlers.kube.names import DAS_PROFILES, DAS_SLICE, GPU_MEMORY, NVIDIA_SLICE, RECORD, RUNTIME_CLASS, SCHEDULER
from handlers.kube.quantity import parse_whole
from handlers.kube.quoting import quoted


@dataclass(slots=True)
class Intent:
    template: Template
    found: OwnedFields
    requests: SliceRequests
    in_resources: SliceRequests
    """Those that containers write in their resources, where that is what counts."""
    charged_gb: dict[str, int]
    """The charge that each container arrived with."""
    record: Record | None = None
    das_annotation: Slices | None = None
    """Where there is no record."""

    @property
    def total_charged_gb(self) -> int:
        return peak(self.template.containers, self.charged_gb)

    @property
    def under_nvidia_names(self) -> set[str]:
        """The containers that ask under NVIDIA's names alone, which Kueue either counts or will not admit."""
        return {
            container.name
            for container, resources in zip(self.template.containers, self.found.resources, strict=True)
            if container.name in self.in_resources and container.name in self.requests
            if all(name.startswith(NVIDIA_SLICE) or is_zero(resources, name) for name in resources[0] | resources[1])
        }

    def is_charged(self, gb: int) -> bool:
        """Whether every request has been traded for a charge, and Kueue would count at least this much."""
        return self.in_resources.keys().isdisjoint(self.requests) and self.total_charged_gb >= gb

    def prior(self, settings: Settings) -> Record:
        """What was written here before. DAS's webhook keeps no record, but always sets both of its fields."""
        if self.record or not self.das_annotation:
            return self.record or Record()
        known = [{SCHEDULER: d.scheduler_name, RUNTIME_CLASS: d.runtime_class_name} for d in (settings.das, Das())]
        return Record(written={k: v for fields in known for k, v in fields.items() if self.found.fields.get(k) == v})


def read_intent(
    template: Template, context: BaseContext, options: ReadOptions = AS_WRITTEN, found: OwnedFields | None = None
) -> Intent:
    """`found` is what `template.read` gives, if it has been called already."""
    quota = context.settings.quota_resource
    found = found or template.read(quota)
    annotations = options.annotations or found.annotations
    intent = Intent(template, found, {}, {}, {})
    for name in options.taken_out:
        intent.in_resources[name] = SliceRequest({})
    for container, resources in zip(template.containers, found.resources, strict=True):
        limits, requests = resources
        if not limits and not requests:
            continue
        if options.is_pod:
            limits, requests = resources = without_zeros(limits), without_zeros(requests)
        names = [name for name in limits | requests if name != quota]
        if (charge := requests.get(quota, limits.get(quota))) and (gb := parse_whole(charge)):
            intent.charged_gb[container.name] = gb
            if options.record_wins:
                names = _without_defaults(names, DAS_PROFILES in annotations)
        if names:
            intent.in_resources[container.name] = request_in_resources(container, resources, names)

    wanted = intent.in_resources
    if RECORD in annotations:
        wanted = _with_record(intent, annotations[RECORD], context, options)
    elif (intent.charged_gb or options.record_wins) and (carried := template.carried_record()) is not None:
        wanted = _with_record(intent, carried, context, options)
    elif DAS_PROFILES in annotations:
        wanted = _with_das_annotation(intent, annotations[DAS_PROFILES], options)

    for name, request in wanted.items():
        if request.memory and options.chooses_again:
            intent.requests[name] = SliceRequest({}, (), request.memory)
        elif request.memory:
            fallbacks = request.fallbacks if context.backend.has_fallbacks else ()
            intent.requests[name] = SliceRequest(request.slices, fallbacks, request.memory)
        elif any(request.slices.values()):
            intent.requests[name] = SliceRequest({profile: n for profile, n in request.slices.items() if n})
    if intent.requests:
        _check(intent)
        if context.backend.has_fallbacks:
            _add_fallbacks(intent, options)
        for request in intent.requests.values():
            if not request.slices:
                choose_profiles(template, intent.requests, context)  # for all that have none
    return intent


def _without_defaults(names: list[str], is_annotated: bool) -> list[str]:
    """A charged container that has its devices, or DAS's annotation, has had its own request taken out."""
    devices = [name for name in names if name.startswith(DAS_SLICE)]
    return devices if devices or is_annotated else names


def _with_record(intent: Intent, text: object, context: BaseContext, options: ReadOptions) -> SliceRequests:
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
    wins = options.record_wins and (
        options.awaits_charge or bool(intent.charged_gb) or context.backend.names_claims(template)
    )
    present = {container.name: container for container in template.containers}
    strays = [name for name in intent.charged_gb if name not in recorded and (wins or name not in intent.in_resources)]
    if strays and (orphans := [name for name in recorded if name not in present]):
        if len(strays) > 1 or len(orphans) > 1:
            raise _ambiguous(intent, strays[0])
        recorded[strays[0]] = recorded.pop(orphans[0])  # the container was renamed
    if wins:
        intent.in_resources = {name: request for name, request in intent.in_resources.items() if name not in recorded}

    wanted = {name: request for name, request in recorded.items() if name in present}
    for name, written in intent.in_resources.items():
        was = wanted.get(name)
        is_our_choice = options.is_pod and was and written.slices == was.slices  # a Pod's devices
        if was and was.memory and (written.memory == was.memory or is_our_choice):
            continue  # the profile that was chosen for it stays, whatever the settings say now
        if was and not was.memory and written.slices and name in options.merging and not present[name].one_resource:
            written = SliceRequest(was.slices | written.slices)
        wanted[name] = written
    return wanted


def _with_das_annotation(intent: Intent, annotation: object, options: ReadOptions) -> SliceRequests:
    written, containers = intent.in_resources, intent.template.containers
    others = {name: gb for name, gb in intent.charged_gb.items() if name not in written}
    try:
        intent.das_annotation = annotated = annotated_slices(intent.template, annotation)
    except Refused:
        if others or not written:
            raise
        return written  # the annotation is about to be replaced
    if not annotated or not containers:
        return written
    if options.is_pod and summed_slices(written) == annotated:
        return written  # a Pod with all its devices: any other charge is for its init containers

    attributed = attribute(annotated, others, options.hints)
    traced = {name: SliceRequest(slices) for name, slices in (attributed or {}).items()}
    if written:
        if attributed is None:
            raise _ambiguous(intent, next(iter(others)))
        return traced | written
    if traced and sum(len(request.slices) for request in traced.values()) <= MOST_SLICES:
        needed = peak_slices(containers, traced)
        if all(needed.get(profile, 0) >= count for profile, count in annotated.items()):
            return traced
    return {first_payer(containers, others).name: SliceRequest(annotated)}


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
                container.cursor.path("name"),
                "is used twice" if container.name else "is missing",
                "give each container a name of its own",
            )
    if sum([sum(request.slices.values()) or 1 for request in intent.requests.values()]) > MOST_SLICES:
        raise Refused(
            Reason.BAD_COUNT,
            intent.template.cursor.path(*intent.template.layout.spec),
            f"asks for more than {MOST_SLICES} slices in one Pod",
            "spread them over more Pods",
        )


def _add_fallbacks(intent: Intent, options: ReadOptions) -> None:
    if lists := intent.template.fallback_lists:
        if lists is not intent.template.inherited:
            awaited = intent.record.containers.keys() if intent.record and options.record_wins else ()
            lists.check({*intent.requests, *awaited})
        for name, annotation in lists.for_containers(list(intent.requests)).items():
            request = intent.requests[name]
            if request.memory:
                cause = f"container {quoted(name)} asks for {GPU_MEMORY}, so its fallbacks are chosen for it"
                raise lists.refusal(annotation, cause, f"remove the list, or ask for a profile and list {EXAMPLE}")
            if len(request.slices) > 1:
                cause = f"is ambiguous: container {quoted(name)} asks for more than one profile"
                raise lists.refusal(annotation, cause, f"ask for one and list the others, as in {EXAMPLE}")
            # A workload's list serves templates with different first choices, so it may repeat one.
            request.fallbacks = tuple(c for c in lists.parse(annotation) if request.slices != {c.profile: c.devices})
    elif options.derived and intent.record:
        for name, request in intent.requests.items():
            recorded = intent.record.containers.get(name)
            if recorded and (recorded.slices, recorded.memory) == (request.slices, request.memory):
                request.fallbacks = recorded.fallbacks
