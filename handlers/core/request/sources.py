"""What the charges in a template stand for, by our record or by the annotation that DAS's webhook wrote."""

from handlers.core.refusal import Reason, Refused
from handlers.core.request.das_annotation import annotated_slices, attribute
from handlers.core.request.intent import Intent
from handlers.core.request.precedence import Origin, Update, settle
from handlers.core.request.pricing import Pricing
from handlers.core.request.record import Record, parse_record
from handlers.core.template.arithmetic import first_payer, peak_slices, summed_slices
from handlers.core.template.template import Template
from handlers.gpu.profile import MOST_SLICES, Slices
from handlers.gpu.request import SliceRequest, SliceRequests
from handlers.kube.names import RECORD
from handlers.kube.quoting import quoted


def with_record(intent: Intent, text: object, pricing: Pricing, origin: Origin, update: Update) -> SliceRequests:
    """Sets `intent.record`, and takes out of `intent.in_resources` what the record overrules."""
    intent.record = _parsed(intent.template, text)
    recorded, present = intent.record.containers, {each.name for each in intent.template.containers}
    wins = origin.counts == "record" or (
        origin.counts == "paid record" and bool(intent.charged_gb or pricing.names_claims(intent.template))
    )
    if strays := [n for n in intent.charged_gb if n not in recorded and (wins or n not in intent.in_resources)]:
        _follow_renaming(intent, recorded, strays, [name for name in recorded if name not in present])
    if wins:
        intent.in_resources = {name: request for name, request in intent.in_resources.items() if name not in recorded}
    wanted = {name: request for name, request in recorded.items() if name in present}
    for name, written in intent.in_resources.items():
        wanted[name] = settle(wanted.get(name), written, origin, name in update.merging)
    return wanted


def _parsed(template: Template, text: object) -> Record:
    try:
        if not isinstance(text, str):
            raise ValueError("it is not a string")
        return parse_record(text)
    except ValueError as fault:
        raise Refused(
            Reason.BAD_RECORD,
            template.annotation_path(RECORD),
            f"cannot be read: {fault}",
            "remove it and ask for nvidia.com/mig-<profile> in the container's limits",
        ) from None


def _follow_renaming(intent: Intent, recorded: SliceRequests, charged: list[str], gone: list[str]) -> None:
    """One container that is charged but not on record, and one on record that is gone, are the same."""
    if len(charged) == len(gone) == 1:
        recorded[charged[0]] = recorded.pop(gone[0])
    elif gone:
        raise _ambiguous(intent, charged[0])


def with_das_annotation(intent: Intent, annotation: object, origin: Origin, update: Update) -> SliceRequests:
    """Sets `intent.das_annotation`."""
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
    if origin.is_pod and summed_slices(written) == annotated:
        return written  # a Pod with all its devices: any other charge is for its init containers

    attributed = attribute(annotated, others, update.hints)
    traced = {name: SliceRequest(slices) for name, slices in (attributed or {}).items()}
    if written and attributed is None:
        raise _ambiguous(intent, next(iter(others)))
    if written or _explains(intent.template, traced, annotated):
        return traced | written
    return {first_payer(containers, others).name: SliceRequest(annotated)}


def _explains(template: Template, traced: SliceRequests, annotated: Slices) -> bool:
    if not traced or sum(len(request.slices) for request in traced.values()) > MOST_SLICES:
        return False
    needed = peak_slices(template.containers, traced)
    return all(needed.get(profile, 0) >= count for profile, count in annotated.items())


def _ambiguous(intent: Intent, name: str) -> Refused:
    return Refused(
        Reason.AMBIGUOUS_REQUEST,
        next(container for container in intent.template.containers if container.name == name).path(),
        f"nothing tells which slices the {intent.charged_gb[name]} GB of container {quoted(name)} stand for",
        "ask for nvidia.com/mig-<profile> in its limits, or remove its charge",
    )
