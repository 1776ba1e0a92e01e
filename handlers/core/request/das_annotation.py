"""DAS's annotation without our record: it lists a Pod's slices, but not whose they are."""

import re
from collections.abc import Mapping

from handlers.core.refusal import Reason, Refused
from handlers.core.template.template import Template
from handlers.gpu.profile import MOST_SLICES, Slices, parse_profile, total_gb
from handlers.kube.names import DAS_PROFILES
from handlers.kube.quoting import quoted

_REMEDY = "remove the annotation and ask for nvidia.com/mig-<profile> in the container's limits"


def annotated_slices(template: Template, annotation: object) -> Slices:
    path = template.annotation_path(DAS_PROFILES)
    if not isinstance(annotation, str):
        raise Refused(Reason.MALFORMED, path, f"is {quoted(annotation)}, not a string", _REMEDY)
    slices: Slices = {}
    for name, count in parse_das_profiles(annotation).items():
        if not (profile := parse_profile(name)):
            raise Refused(Reason.BAD_PROFILE, path, f"{quoted(name)} is not a slice profile", _REMEDY)
        slices[profile] = slices.get(profile, 0) + count
    if sum(slices.values()) > MOST_SLICES:
        raise Refused(Reason.BAD_COUNT, path, f"lists more than {MOST_SLICES} slices", _REMEDY)
    return slices


def attribute(
    annotated: Slices, charged_gb: Mapping[str, int], hints: Mapping[str, Slices]
) -> dict[str, Slices] | None:
    """The slices behind each container's charge, or None unless there is exactly one explanation.

    `hints` are the requests of an update, which settle the matter where they fit.
    """
    found = {}
    for name, gb in charged_gb.items():
        hint = hints.get(name, {})
        if total_gb(hint) == gb and hint.keys() <= annotated.keys():
            found[name] = hint
            continue
        fits = [{p: gb // p.gb} for p, count in annotated.items() if gb % p.gb == 0 and gb // p.gb <= count]
        if len(annotated) > 1 and gb == total_gb(annotated):
            fits.append(annotated)
        if len(fits) != 1:
            return None
        found[name] = fits[0]
    return found


_DAS_COUNT = re.compile(r"\+?0*(\d{1,19})", re.ASCII)


def format_das_profiles(slices: Slices) -> str:
    return ",".join([f"{profile.name}:{count}" for profile, count in sorted(slices.items())])


def parse_das_profiles(annotation: str) -> dict[str, int]:
    """What DAS's scheduler would reserve: it trims nothing, skips what it cannot read, and adds duplicates."""
    counts: dict[str, int] = {}
    for entry in annotation.split(","):
        name, _, count = entry.partition(":")
        if (match := _DAS_COUNT.fullmatch(count)) and 0 < (number := int(match[1])) < 2**63:
            counts[name] = counts.get(name, 0) + number
    return counts
