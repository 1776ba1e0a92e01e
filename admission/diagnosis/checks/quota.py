"""Whether a job with slices can reach a ClusterQueue that would admit it, and count it."""

from collections.abc import Iterator

from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.diagnosis.remedies import CONTROLLER_MENDS, PRINT, nested
from admission.diagnosis.views import manages, namespace_labels
from admission.errors import InputError
from admission.inventory.kueue_config import requirements_of
from admission.inventory.queues import StoredQueue
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import ADMISSION_CHECKS, FLAVORS, LOCAL_QUEUES
from admission.inventory.terms import parse_terms
from admission.output.wording import listed
from handlers.kube.names import HOLDS, NVIDIA_SLICE
from handlers.kube.selectors import matches


def quota(snapshot: Snapshot) -> Iterator[Finding]:
    snapshot.require(LOCAL_QUEUES, ADMISSION_CHECKS, FLAVORS)  # without one of these, a queue would be misjudged
    yield from _ignored(snapshot)
    yield from _unsupported(snapshot)
    yield from (unshared := [*_unshared(snapshot)])
    names, covering, kueue = listed(sorted(snapshot.quota_names)), snapshot.gpu_queues, snapshot.kueue_or_defaults
    remedy = f"add {names} to coveredResources, with a nominalQuota in GB; {PRINT}"
    if not covering and unshared:
        return
    if not covering:
        effect = "no quota counts slices" if kueue.ignores_undeclared else "workloads with slices wait for ever"
        yield fault(f"no ClusterQueue covers {names}, so {effect}", remedy)
        return
    closed = [f"{queue.name}: {cause}" for queue in covering if (cause := _why_closed(snapshot, queue))]
    if len(closed) == len(covering):
        yield fault(f"no ClusterQueue that covers {names} can admit a job", "mend one", closed)
        return
    queue_names = listed(queue.name for queue in covering)
    yield ok(f"{names} is covered by {len(covering)} of {len(snapshot.queues)} ClusterQueues: {queue_names}")
    if closed:
        yield warning(f"some ClusterQueues that cover {names} can admit no job", "mend those that are in use", closed)
    others = [queue for queue in snapshot.queues.values() if queue not in covering and not queue.is_followed]
    if kueue.ignores_undeclared and others:
        yield warning(
            f"under IgnoreUndeclared, these admit any amount of slices: {listed(queue.name for queue in others)}",
            f"add {names} to their coveredResources, with a nominalQuota of 0 where no slices are wanted",
        )
    elif stranded := [queue.name for queue in others if any(name.startswith(NVIDIA_SLICE) for name in queue.covered)]:
        yield warning(f"quota in {NVIDIA_SLICE}* alone admits no slices any more: {listed(stranded)}", remedy)


def _unsupported(snapshot: Snapshot) -> Iterator[Finding]:
    for queue in snapshot.gpu_queues:
        if not queue.is_followed and (holds := [name for name in HOLDS if queue.flavors_with({name})]):
            yield fault(
                f"ClusterQueue {queue.name} has quota for {listed(holds)}, so it admits jobs that slicetoll holds back",
                "take that out of its coveredResources and its flavors",
            ).about(queue.subject)
        if queue.provisions and snapshot.context.backend.uses_claims:
            yield warning(
                f"ClusterQueue {queue.name} has a ProvisioningRequest check, and on DRA the autoscaler cannot tell"
                " which Nodes a Workload with slices needs",
                "send jobs with slices to a queue or a flavor without that AdmissionCheck",
            )


def _unshared(snapshot: Snapshot) -> Iterator[Finding]:
    for name, queue in snapshot.followed.items():
        try:
            parse_terms(queue.annotations)
        except InputError as error:
            cause = f"ClusterQueue {name} goes on as before: {error.message}"
            yield fault(cause, "correct the annotation").about(queue.subject)
            continue
        if not queue.groups:
            cause = f"ClusterQueue {name} has a share and no quota yet, so it admits nothing"
            yield fault(cause, CONTROLLER_MENDS).about(queue.subject)


def _ignored(snapshot: Snapshot) -> Iterator[Finding]:
    if not (kueue := snapshot.kueue):
        return
    counted = {snapshot.settings.quota_resource}.union(*(queue.counts for queue in snapshot.gpu_queues))
    if ignored := sorted(name for name in counted if not kueue.counted_as(name)):
        kept = [prefix for prefix in kueue.excluded_prefixes if not any(name.startswith(prefix) for name in ignored)]
        summary = f"Kueue is set to ignore {listed(ignored)}, so quota in that holds nothing back"
        if kept == kueue.excluded_prefixes:
            yield fault(summary, f"take it out of resources.transformations in {kueue.where}, and restart Kueue")
        else:
            yield fault(summary, kueue.remedy, snippet=nested("resources.excludeResourcePrefixes", kept))


def _why_closed(snapshot: Snapshot, queue: StoredQueue) -> str:
    if queue.inactive:
        return queue.inactive
    if not queue.flavors_with(snapshot.quota_names):
        return "its quota is 0, and it can borrow none"
    if not (namespaces := [namespace for namespace, _ in queue.local_queues if manages(snapshot, namespace)]):
        return "no LocalQueue in a managed namespace points to it"
    if queue.namespace_selector is None:
        return "it has no namespaceSelector, which selects none; `namespaceSelector: {}` selects all"
    requirements = requirements_of(queue.namespace_selector)
    if requirements and not any(matches(namespace_labels(snapshot).get(name, {}), requirements) for name in namespaces):
        return f"its namespaceSelector leaves out every namespace with a LocalQueue for it: {listed(namespaces)}"
    return ""
