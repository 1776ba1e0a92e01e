"""What the controller remembers. It is kept in annotations, so that a restart or a second copy goes by the same.

These are stored formats. One that cannot be read counts as absent, and is written anew.
"""

from datetime import datetime
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from handlers.gpu.scarcity import Scarcity

NODE_RECORD = "slicetoll.io/last-seen"
FLAVOR_RECORD = "slicetoll.io/last-node"
QUEUE_RECORD = "slicetoll.io/last-written"

_Count = Annotated[int, Meta(ge=0, le=1024)]
Time = Annotated[datetime, Meta(tz=True)]


class Record(Struct, frozen=True, rename="camel", omit_defaults=True):
    pass


class LikeCards(Record, frozen=True):
    count: _Count
    product: str
    mib: int
    on_demand: bool
    devices: dict[str, _Count] = {}
    """How many the DRA driver publishes for each card, by profile. The whole card is under the empty name."""
    scarce: dict[str, Scarcity] | None = None
    """None where no counters told."""


class Cards(Record, frozen=True):
    """What a Node offered."""

    gpus: tuple[LikeCards, ...] = ()
    das_profiles: tuple[str, ...] = ()
    whole: int = 0
    """Of nvidia.com/gpu, in its status."""


class NodeRecord(Record, frozen=True):
    cards: Cards | None = None
    down_since: Time | None = None
    """When it was first seen to be down, or without its driver."""


class FlavorRecord(Record, frozen=True):
    """The largest Node that a flavor last had, which stands for those that an autoscaler may bring."""

    allocatable: dict[str, str]
    cards: Cards | None = None
    autoscaled: bool = False
    retired: bool = False
    """Whether its last Node went while those of another model stayed."""


class Limit(Record, frozen=True, order=True):
    flavor: str
    resource: str
    field: str
    amount: int
    """CPU is in thousandths."""


class QueueRecord(Record, frozen=True):
    terms: dict[str, str]
    """The last annotations that could be used."""
    since: Time
    """When they were first seen."""
    quota: str
    """A hash of the nominal quotas that were written, by which an edit is known."""
    limits: tuple[Limit, ...] = ()
    """Those that were written."""
    given_limits: tuple[Limit, ...] = ()
    """Those that someone else wrote. They hold again when the quota has room for them."""
    stranded: dict[str, dict[str, int]] = {}
    """By flavor, the part of the quota that is held on Nodes which are out of service."""


R = TypeVar("R")


def read_record(written: str, kind: type[R]) -> R | None:
    try:
        return msgspec.json.decode(written, type=kind)
    except (msgspec.DecodeError, RecursionError):
        return None


def format_record(record: object) -> str:
    return msgspec.json.encode(record, order="deterministic").decode()
