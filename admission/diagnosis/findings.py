"""What a check finds, and the report that lists it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

import click

from admission.documents.kubectl_yaml import emit
from admission.output.wording import printable
from handlers.kube.unstructured import Json

CONTROLLER_MENDS = "slicetoll's controller mends this within moments; if it lasts, see that it runs, and read its log"


class Status(Enum):
    """The value is the colour."""

    OK = "green"
    WARNING = "yellow"
    UNCHECKED = "magenta"
    FAULT = "red"


@dataclass(frozen=True, slots=True)
class Finding:
    status: Status
    summary: str
    remedy: str = ""
    details: Sequence[str] = ()
    snippet: Json | None = None
    """What the remedy says to add. It is shown as YAML."""


Report = Mapping[str, Sequence[Finding]]
"""By the name of the check."""


def ok(summary: str) -> Finding:
    return Finding(Status.OK, summary)


def warning(summary: str, remedy: str, details: Sequence[str] = (), snippet: Json | None = None) -> Finding:
    return Finding(Status.WARNING, summary, remedy, details, snippet)


def unchecked(summary: str, remedy: str, details: Sequence[str] = (), snippet: Json | None = None) -> Finding:
    return Finding(Status.UNCHECKED, summary, remedy, details, snippet)


def fault(summary: str, remedy: str, details: Sequence[str] = (), snippet: Json | None = None) -> Finding:
    return Finding(Status.FAULT, summary, remedy, details, snippet)


def is_healthy(report: Report) -> bool:
    """What could not be checked does not pass."""
    return not _tally(report).keys() & {Status.FAULT, Status.UNCHECKED}


def lines(report: Report) -> Iterator[str]:
    status_width = max(len(status.name) for status in Status) + 2
    check_width = max(map(len, report)) + 2
    indent = " " * (status_width + check_width)
    for check, findings in report.items():
        for finding in findings:
            status = click.style(finding.status.name.ljust(status_width), fg=finding.status.value)
            yield status + check.ljust(check_width) + printable(finding.summary)
            yield from (f"{indent}- {printable(detail)}" for detail in finding.details)
            if finding.remedy:
                yield f"{indent}Remedy: {printable(finding.remedy)}"
            if finding.snippet:
                yield from (f"{indent}  {printable(line)}" for line in emit(finding.snippet).splitlines())
    tally = _tally(report)
    yield ""
    yield "   ".join(f"{status.name}: {tally[status]}" for status in Status)


def _tally(report: Report) -> Counter[Status]:
    return Counter(finding.status for findings in report.values() for finding in findings)
