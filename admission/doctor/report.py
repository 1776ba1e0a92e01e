"""The findings of every check, as `slicetoll doctor` prints them."""

from collections import Counter
from collections.abc import Iterator

import click

from admission.diagnosis.findings import Findings, Status
from admission.documents.kubectl_yaml import emit
from admission.output.wording import printable

_COLOURS = {Status.OK: "green", Status.WARNING: "yellow", Status.UNCHECKED: "magenta", Status.FAULT: "red"}


def is_healthy(report: Findings) -> bool:
    """What could not be checked does not pass."""
    return not _tally(report).keys() & {Status.FAULT, Status.UNCHECKED}


def lines(report: Findings) -> Iterator[str]:
    status_width = max(len(status.name) for status in Status) + 2
    check_width = max(map(len, report)) + 2
    indent = " " * (status_width + check_width)
    for check, findings in report.items():
        for finding in findings:
            status = click.style(finding.status.name.ljust(status_width), fg=_COLOURS[finding.status])
            yield status + check.ljust(check_width) + printable(finding.cause)
            yield from (f"{indent}- {printable(detail)}" for detail in finding.details)
            if finding.remedy:
                yield f"{indent}Remedy: {printable(finding.remedy)}"
            if finding.snippet:
                yield from (f"{indent}  {printable(line)}" for line in emit(finding.snippet).splitlines())
    tally = _tally(report)
    yield ""
    yield "   ".join(f"{status.name}: {tally[status]}" for status in Status)


def _tally(report: Findings) -> Counter[Status]:
    return Counter(finding.status for findings in report.values() for finding in findings)
