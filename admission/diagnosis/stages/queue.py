"""A workload that has not reached a working queue."""

from difflib import get_close_matches

from admission.diagnosis.family import Family
from admission.diagnosis.findings import Finding, ok, warning
from admission.diagnosis.stages import pods
from admission.diagnosis.stages.request import asking
from admission.inventory.sources import WORKLOAD_MANIFESTS
from admission.output.wording import listed
from handlers.kube.names import QUEUE
from handlers.kube.objects import namespace_of, queue_of
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import dig, mapping


def without_workload(family: Family) -> list[Finding]:
    name = next(filter(None, map(queue_of, family.lineage)), "")
    sees_workloads = family.snapshot.has(WORKLOAD_MANIFESTS)
    if job_template := mapping(family.subject, "spec", "jobTemplate"):  # a CronJob's own labels reach no Job
        if not (name := queue_of(job_template)):
            return [warning("Its Jobs are in no queue.", f"{_label_it(family, [])}, under spec.jobTemplate.metadata")]
        if not family.pods and sees_workloads:
            return [unusable_queue(family, name) or ok("None of its Jobs is waiting or running at the moment.")]
    if not name:
        return [*(pods.of_pods(family) if family.pods or pods.refused(family) else ()), _unqueued(family)]
    if finding := pods.refused(family) or unusable_queue(family, name) or pods.claim_refused(family):
        return [finding]
    if not sees_workloads:
        told = f"It is in the queue {name}, but this account cannot see what Kueue has decided."
        if family.pods:
            return [ok(told), *pods.of_pods(family)]
        return [warning(told, "ask for the right to list Workloads here")]
    if (sets := asking(family)) and all(each.count == 0 for each in sets):
        return [ok("It is scaled to zero, so it holds no quota.")]
    remedy = f"see whether Kueue runs, has the integration for {family.subject['kind']} on, and manages this namespace"
    return [warning(f"It names the queue {name}, but Kueue has made no Workload for it.", remedy)]


def unusable_queue(family: Family, name: str) -> Finding | None:
    if (queues := family.local_queues) is None:
        return None
    if name not in queues:
        near = get_close_matches(name, queues, n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        namespace = namespace_of(family.subject)
        told = f"It names the queue {quoted(name)}, but namespace {namespace} has no such LocalQueue.{hint}"
        return warning(told, _label_it(family, near))
    if (local := queues[name]).inactive:
        behind = family.queue_behind(name)
        cause = ((behind and behind.inactive) or local.inactive).rstrip(".")
        return warning(
            f"Its queue {name}, which leads to ClusterQueue {local.cluster_queue}, admits nothing: {cause}.",
            "have an administrator mend or resume the queue",
        )
    return None


def _unqueued(family: Family) -> Finding:
    subject = family.subject
    labels, annotations = (mapping(subject, "metadata", key) for key in ("labels", "annotations"))
    told = f"It is in no queue, since it has no label {QUEUE}, so it has no quota set aside."
    if near := get_close_matches(QUEUE, labels, n=1, cutoff=0.8):
        told += f" Its label {near[0]} is misspelt."
    elif QUEUE in annotations or QUEUE in mapping(subject, "spec", "template", "metadata", "labels"):
        told += " That name counts only among the object's own labels."
    details = ["It is suspended, and nothing will resume it."] if dig(subject, "spec", "suspend") is True else []
    return warning(told, _label_it(family, []), details)


def _label_it(family: Family, near: list[str]) -> str:
    names = near or [*(family.local_queues or ())]
    if family.local_queues is not None and not names:
        return (
            "if you meant another namespace, create it again there with -n. Otherwise have an administrator give this"
            " one a share of the cards, which the other teams then lose:"
            f" slicetoll queues --follow --team {namespace_of(family.subject)}=1 | kubectl apply -f -"
        )
    choice = f", where NAME is one of {listed(names, 8)}" if len(names) > 1 else ""
    return f"create it again with the label {QUEUE}: {names[0] if len(names) == 1 else 'NAME'}{choice}"
