"""From findings to sentences: what was asked for, where it is stuck, and what to do."""

from collections.abc import Iterator

from admission.diagnosis.checks.table import BEARING_ON_WORKLOADS, judge
from admission.diagnosis.family import Family
from admission.diagnosis.findings import Finding, Status
from admission.diagnosis.outlook.sentences import outlook
from admission.diagnosis.stages.request import asked_for
from admission.diagnosis.stages.workload import of_workload
from admission.documents.kubectl_yaml import emit
from handlers.kube.objects import namespace_of
from handlers.kube.unstructured import text


def explain(family: Family) -> Iterator[str]:
    yield asked_for(family)
    findings = of_workload(family)
    for finding in findings:
        yield from (finding.cause, *finding.details)
        if finding is findings[-1]:
            yield from outlook(family)
        yield from _remedy("What to do", finding)
    if not any(finding.remedy for finding in findings):
        yield "Nothing is stuck."
    for finding in _of_its_surroundings(family) if any(each.status is not Status.OK for each in findings) else ():
        yield f"`slicetoll doctor` also finds that {finding.cause}."
        yield from (f"- {detail}" for detail in finding.details)
        yield from _remedy("For an administrator", finding)


def _remedy(label: str, finding: Finding) -> Iterator[str]:
    if finding.snippet:
        yield f"{label}: {finding.remedy}"
        yield from (f"  {line}" for line in emit(finding.snippet).splitlines())
    elif finding.remedy:
        yield f"{label}: {finding.remedy}."


def _of_its_surroundings(family: Family) -> list[Finding]:
    """What is wrong with its namespace, its ClusterQueue, or that queue's flavors."""
    subjects = {f"namespace/{namespace_of(family.subject)}"}
    for workload in family.workloads:
        if queue := family.queue_behind(text(workload, "spec", "queueName")):
            subjects |= {queue.subject, *(f"resourceflavor/{name}" for name in queue.quotas)}
    found = judge(family.snapshot, BEARING_ON_WORKLOADS).values()
    return [finding for findings in found for finding in findings if finding.subjects & subjects]
