"""The little that is kept of an Event."""

from typing import NamedTuple

from handlers.kube.unstructured import Json, text

WARNINGS = {"fieldSelector": "type=Warning"}
"""The query for the Events that can say why something is stuck."""


class Event(NamedTuple):
    regarding: Json
    """The reference to its object."""
    reason: str
    message: str
    time: str
    """When it last happened, to the second."""


def read_event(event: Json) -> Event:
    time = text(event, "series", "lastObservedTime") or text(event, "lastTimestamp") or text(event, "eventTime")
    message = text(event, "message").removeprefix("(combined from similar events): ").rstrip(".")
    return Event(event.get("involvedObject", {}), text(event, "reason"), message, time[:19])
