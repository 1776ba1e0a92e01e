"""One request to the webhook, as the log tells of it."""

from time import monotonic

from admission import logs
from admission.server import wire

MAX_NAME = 253


class Exchange:
    """What is known of one request so far."""

    __slots__ = ("held", "kind", "review", "started")

    def __init__(self) -> None:
        self.started = monotonic()
        self.kind = "unknown"
        self.held = 0
        self.review: wire.AdmissionReview | None = None


def log_outcome(exchange: Exchange, outcome: str, detail: str, value: object) -> None:
    review = exchange.review
    if review is None or review.request is None:
        return logs.note(outcome, {"kind": exchange.kind, detail: value})
    metadata = review.request.object.get("metadata")
    name = (metadata.get("name") or metadata.get("generateName")) if type(metadata) is dict else None
    fields = {
        "uid": review.uid,
        "kind": exchange.kind,
        "operation": review.operation,
        "namespace": review.request.namespace[:MAX_NAME],
        "name": name[:MAX_NAME] if type(name) is str else "",
        "dry_run": review.dry_run,
        detail: value,
    }
    return logs.note(outcome, fields)
