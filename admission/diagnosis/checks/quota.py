"""Whether a job with slices can reach a ClusterQueue that would admit it, and count it."""

from collections.abc import Iterator

from admission.diagnosis.findings import CONTROLLER_MENDS, Finding, fault, ok, warning
from admission.diagnosis.target import Target, nested
from admission.errors import InputError
from admission.inventory.kueue_config import requirements_of
from admission.inventory.queues import Queue
from admission.inventory.terms import parse_terms
from admission.output.wording import listed
from handlers.kube.names import HOLDS, NVIDIA_SLICE
from handlers.kube.selectors import matches

PRINT = "`slicetoll queues --follow --team NAMESPACE=SHARE` prints queues whose quota follows the GPUs"


def quota(target: Target) -> Iterator[Finding]:
    yield from _ignored(target)
    yield from _unsupported(target)
    yield from (unshared := [*_unshared(target)])
    names, covering, kueue = listed(sorted(target.quota_names)), target.gpu_queues, target.kueue_or_defaults
    remedy = f"add {names} to coveredResources, with a nominalQuota in GB; {PRINT}"
    if not covering and unshared:
        return
    if not covering:
        effect = "no quota counts slices" if kueue.ignores_undeclared else "workloads with slices wait for ever"
        yield fault(f"no ClusterQueue covers {names}, so {effect}", remedy)
        return
    closed = [f"{queue.name}: {cause}" for queue in covering if (cause := _why_closed(target, queue))]
    if len(closed) == len(covering):
        yield fault(f"no ClusterQueue that covers {names} can admit a job", f"mend one; {PRINT}", closed)
        return
    queue_names = listed(queue.name for queue in covering)
    yield ok(f"{names} is covered by {len(covering)} of {len(target.queues)} ClusterQueues: {queue_names}")
    if closed:
        yield warning(f"some ClusterQueues that cover {names} can admit no job", "mend those that are in use", closed)
    others = [queue for queue in target.queues if queue not in covering and queue.name not in target.followed]
    if kueue.ignores_undeclared and others:
        yield warning(
            f"under IgnoreUndeclared, these admit any amount of slices: {listed(queue.name for queue in others)}",
            f"add {names} to their coveredResources, with a nominalQuota of 0 where no slices are wanted",
        )
    elif stranded := [queue.name for queue in others if any(name.startswith(NVIDIA_SLICE) for name in queue.covered)]:
        yield warning(f"quota in {NVIDIA_SLICE}* alone admits no slices any more: {listed(stranded)}", remedy)


def _unsupported(target: Target) -> Iterator[Finding]:
    for queue in target.gpu_queues:
        if holds := [name for name in HOLDS if queue.flavors_with({name})]:
            yield fault(
                f"ClusterQueue {queue.name} has quota for {listed(holds)}, so it admits jobs that slicetoll holds back",
                "take that out of its coveredResources and its flavors",
            )
        if queue.provisions and target.context.backend.uses_claims:
            yield warning(
                f"ClusterQueue {queue.name} has a ProvisioningRequest check, and on DRA the autoscaler cannot tell"
                " which Nodes a Workload with slices needs",
                "send jobs with slices to a queue or a flavor without that AdmissionCheck",
            )


def _unshared(target: Target) -> Iterator[Finding]:
    for name, queue in target.followed.items():
        try:
            parse_terms(queue.annotations)
        except InputError as error:
            yield fault(f"ClusterQueue {name} goes on as before: {error.message}", "correct the annotation")
            continue
        if not queue.groups:
            yield fault(f"ClusterQueue {name} has a share and no quota yet, so it admits nothing", CONTROLLER_MENDS)


def _ignored(target: Target) -> Iterator[Finding]:
    if not (kueue := target.kueue):
        return
    counted = {target.settings.quota_resource}.union(*(queue.counts for queue in target.gpu_queues))
    if ignored := sorted(name for name in counted if not kueue.counted_as(name)):
        kept = [prefix for prefix in kueue.excluded_prefixes if not any(name.startswith(prefix) for name in ignored)]
        summary = f"Kueue is set to ignore {listed(ignored)}, so quota in that holds nothing back"
        if kept == kueue.excluded_prefixes:
            yield fault(summary, f"take it out of resources.transformations in {kueue.where}, and restart Kueue")
        else:
            yield fault(summary, kueue.remedy, snippet=nested("resources.excludeResourcePrefixes", kept))


def _why_closed(target: Target, queue: Queue) -> str:
    if queue.inactive:
        return queue.inactive
    if not queue.flavors_with(target.quota_names):
        return "its quota is 0, and it can borrow none"
    if not (namespaces := [namespace for namespace, _ in queue.local_queues if target.manages(namespace)]):
        return "no LocalQueue in a managed namespace points to it"
    if queue.namespace_selector is None:
        return "it has no namespaceSelector, which selects none; `namespaceSelector: {}` selects all"
    requirements = requirements_of(queue.namespace_selector)
    if requirements and not any(matches(target.namespaces.get(name, {}), requirements) for name in namespaces):
        return f"its namespaceSelector leaves out every namespace with a LocalQueue for it: {listed(namespaces)}"
    return ""
