"""The annotations by which the controller shares out the cards."""

from collections.abc import Iterator

from admission.desired.sharing import sharing, unknown_names
from admission.desired.shortfalls import shortfalls
from admission.diagnosis.findings import Finding, ok, warning
from admission.inventory.flavors import MAX_NODES, MOST_NODES
from admission.inventory.snapshot import Snapshot
from admission.inventory.terms import SHARE
from admission.output.wording import counted, listed
from handlers.kube.quoting import quoted


def shares(snapshot: Snapshot) -> Iterator[Finding]:
    for queue in snapshot.queues_and_cohorts:
        if queue.annotations and SHARE not in queue.annotations:
            summary = f"{queue.kind} {queue.name} has no {SHARE}, so {listed(queue.annotations)} does nothing"
            yield warning(summary, "give a ClusterQueue a share as well, or write its limits into its quota")
    if not snapshot.followed:
        return
    shared, correct = sharing(snapshot), "correct the annotation, unless such Nodes come and go"
    findings = [warning(f"ClusterQueue {name}: {note}", correct) for name, _, note in unknown_names(shared)]
    for flavor in snapshot.inventory.flavors:
        if flavor.bad_max_nodes is not None:
            summary = f"flavor {flavor.name} has {MAX_NODES}: {quoted(flavor.bad_max_nodes)}, which does nothing"
            findings.append(warning(summary, f"write a whole number up to {MOST_NODES}"))
    findings += [warning(*each) for each in shortfalls(shared, snapshot.context)]
    yield from findings or [ok(f"the cards give {counted(len(snapshot.followed), 'team')} what their annotations ask")]
