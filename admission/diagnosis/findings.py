"""What a diagnosis finds."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from admission.inventory.snapshot import Unread
from handlers.kube.unstructured import Json


class Status(Enum):
    OK = auto()
    """Nothing needs mending. A workload may still have to wait its turn."""
    WARNING = auto()
    UNCHECKED = auto()
    FAULT = auto()


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    cause: str
    remedy: str = ""
    details: Sequence[str] = ()
    snippet: Json | None = None
    """What the remedy says to add. It is shown as YAML."""
    subjects: frozenset[str] = frozenset()
    """As in `clusterqueue/vision`, `resourceflavor/h100` or `namespace/vision`. It bears on the workloads there."""

    def about(self, *subjects: str) -> "Finding":
        return replace(self, subjects=frozenset(subjects))


Findings = Mapping[str, Sequence[Finding]]
"""By the name of the check."""


def ok(cause: str, remedy: str = "", details: Sequence[str] = ()) -> Finding:
    return Finding(Status.OK, cause, remedy, details)


def warning(cause: str, remedy: str, details: Sequence[str] = (), snippet: Json | None = None) -> Finding:
    return Finding(Status.WARNING, cause, remedy, details, snippet)


def unchecked(cause: str, remedy: str, details: Sequence[str] = (), snippet: Json | None = None) -> Finding:
    return Finding(Status.UNCHECKED, cause, remedy, details, snippet)


def fault(cause: str, remedy: str, details: Sequence[str] = (), snippet: Json | None = None) -> Finding:
    return Finding(Status.FAULT, cause, remedy, details, snippet)


def not_read(error: Unread) -> Finding:
    if error.rule:
        remedy = "use another account, or add this to a ClusterRole of yours:"
        return unchecked(f"no permission: {error}", remedy, snippet={"rules": [error.rule]})
    return unchecked(str(error), "mend that, or try another --namespace, and run this again")


def gather(check: Callable[..., Iterable[Finding]], *arguments: object) -> list[Finding]:
    """What a check finds, up to the point where it needs a part that was not read."""
    findings: list[Finding] = []
    try:
        findings.extend(check(*arguments))  # which keeps what was yielded before an error
    except Unread as error:
        findings.append(not_read(error))
    return findings
