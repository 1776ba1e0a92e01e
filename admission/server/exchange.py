"""One request to the webhook, as the log tells of it."""

from time import monotonic

from admission import logs
from admission.server import wire
from handlers import Decision

MAX_NAME = 253


class Exchange:
    """What is known of one request so far."""

    __slots__ = ("held", "kind", "review", "started")

    def __init__(self) -> None:
        self.started = monotonic()
        self.kind = "unknown"
        self.held = 0
        self.review: wire.AdmissionReview | None = None

    def log(self, message: str, detail: str, value: object) -> None:
        if (review := self.review) is None:
            return logs.note(message, {"kind": self.kind, detail: value})
        fields = {
            "uid": review.uid,
            "kind": self.kind,
            "operation": review.operation,
            "namespace": review.namespace[:MAX_NAME],
            "name": review.name[:MAX_NAME],
            "dry_run": review.dry_run,
            detail: value,
        }
        return logs.note(message, fields)

    def report(self, decision: Decision, prefix: str = "") -> str:
        """Log a decision that refuses or patches, and give its outcome as the metrics name it."""
        if decision.refusals:
            self.log(prefix + "refused", "reasons", sorted({refusal.reason for refusal in decision.refusals}))
            return "refused"
        if decision.patch:
            self.log(prefix + "patched", "edits", len(decision.patch))
            return "patched"
        return "allowed"
