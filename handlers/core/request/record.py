"""The record of a template's original request. It is a stored format, which `_Version1` spells.

A TrainJob, or a template whose slices changed at the same charge, has it in the variable `SLICETOLL_REQUEST` too. So
does a StatefulSet, LeaderWorkerSet or in-house kind whose request by memory costs more GB on some model.
"""

from dataclasses import dataclass, field
from math import ceil
from typing import Annotated, Literal

import msgspec

from handlers.gpu.fallback import format_fallbacks, parse_fallbacks
from handlers.gpu.profile import MOST_SLICES, Slices, parse_profile
from handlers.gpu.request import SliceRequest, SliceRequests
from handlers.kube.quantity import format_bytes, parse_quantity
from handlers.kube.quoting import quoted

Fields = dict[str, str | int]


@dataclass(slots=True)
class Record:
    containers: SliceRequests = field(default_factory=dict)
    """Every container that is charged. One that only pays for init containers has no slices."""
    written: Fields = field(default_factory=dict)
    """The fields that we set, so that they can be told from the user's and taken out again."""
    replaced: Fields = field(default_factory=dict)
    """What those fields held before, where they held anything."""


class _Version1(msgspec.Struct, omit_defaults=True):
    v: Literal[1]
    containers: dict[str, dict[str, Annotated[int, msgspec.Meta(ge=1, le=MOST_SLICES)]]]
    fallbacks: dict[str, str] = {}
    set: Fields = {}
    was: Fields = {}
    memory: dict[str, str] = {}
    """What each container that asked by memory asked for. `containers` has the profile that was chosen for it."""
    checked: list[str] = []
    """The containers whose claims check a slice's memory."""


_decode = msgspec.json.Decoder(_Version1).decode
_encode = msgspec.json.Encoder(order="deterministic").encode


def format_record(record: Record) -> str:
    containers, fallbacks, memory, checked = {}, {}, {}, []
    for name, request in record.containers.items():
        containers[name] = {profile.name: count for profile, count in request.slices.items()}
        if request.fallbacks:
            fallbacks[name] = format_fallbacks(request.fallbacks)
        if request.memory:
            memory[name] = format_bytes(request.memory)
            if request.checks_memory:
                checked.append(name)
    return _encode(_Version1(1, containers, fallbacks, record.written, record.replaced, memory, checked)).decode()


def parse_record(text: str) -> Record:
    """Raises ValueError with the cause."""
    try:
        stored = _decode(text)
    except (msgspec.DecodeError, RecursionError) as fault:
        raise ValueError(quoted(str(fault))[1:-1]) from None
    containers = {name: SliceRequest(_parse_slices(counts)) for name, counts in stored.containers.items()}
    for name, fallbacks in stored.fallbacks.items():
        if name not in containers or len(containers[name].slices) != 1:
            raise ValueError(f"container {quoted(name)} has fallbacks but no single first choice")
        containers[name].fallbacks = parse_fallbacks(fallbacks)
    for name, memory in stored.memory.items():
        if name not in containers or len(containers[name].slices) != 1 or (parse_quantity(memory) or 0) <= 0:
            raise ValueError(f"container {quoted(name)} has no single profile that was chosen for {quoted(memory)}")
        containers[name].memory = ceil(parse_quantity(memory) or 0)
        containers[name].checks_memory = name in stored.checked
    return Record(containers, stored.set, stored.was)


def _parse_slices(counts: dict[str, int]) -> Slices:
    slices = {}
    for name, count in counts.items():
        if not (profile := parse_profile(name)) or profile.name != name:
            raise ValueError(f"{quoted(name)} is not a slice profile")
        slices[profile] = count
    return slices
