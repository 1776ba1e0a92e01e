"""A workload that has not reached a working queue."""

from difflib import get_close_matches

from admission.diagnosis.stages import pods
from admission.diagnosis.stages.request import asking
from admission.diagnosis.stages.trace import Diagnosis, Trace
from admission.inventory.workloads import by_name
from admission.output.wording import listed
from handlers.kube.names import QUEUE
from handlers.kube.objects import condition, name_of, namespace_of, queue_of
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import dig, mapping, text


def without_workload(trace: Trace) -> Diagnosis:
    name = next(filter(None, map(queue_of, (trace.subject, *trace.owners))), "")
    if job_template := mapping(trace.subject, "spec", "jobTemplate"):  # a CronJob's own labels reach no Job
        if not (name := queue_of(job_template)):
            return Diagnosis(["Its Jobs are in no queue."], f"{_label_it(trace, [])}, under spec.jobTemplate.metadata")
        if not trace.pods and trace.workloads is not None:
            return unusable_queue(trace, name) or Diagnosis(["None of its Jobs is waiting or running at the moment."])
    if not name:
        return _unqueued(trace)
    if diagnosis := pods.refused(trace) or unusable_queue(trace, name):
        return diagnosis
    if trace.workloads is None:
        diagnosis = pods.state(trace) if trace.pods else Diagnosis([], "ask for the right to list Workloads here")
        diagnosis.sentences.insert(0, f"It is in the queue {name}, but this account cannot see what Kueue has decided.")
        return diagnosis
    if (sets := asking(trace)) and all(each.count == 0 for each in sets):
        return Diagnosis(["It is scaled to zero, so it holds no quota."])
    return Diagnosis(
        [f"It names the queue {name}, but Kueue has made no Workload for it."],
        f"see whether Kueue runs, has the integration for {trace.subject['kind']} on, and manages this namespace",
    )


def unusable_queue(trace: Trace, name: str) -> Diagnosis | None:
    if trace.local_queues is None:
        return None
    queues, namespace = by_name(trace.local_queues), namespace_of(trace.subject)
    if name not in queues:
        near = get_close_matches(name, queues, n=1)
        hint = f" Did you mean {near[0]}?" if near else ""
        return Diagnosis(
            [f"It names the queue {quoted(name)}, but namespace {namespace} has no such LocalQueue.{hint}"],
            _label_it(trace, near),
        )
    if (active := condition(queues[name], "Active")).get("status") == "False":
        target = text(queues[name], "spec", "clusterQueue")
        detail = queue.inactive if (queue := trace.queue_behind(name)) else ""
        cause = detail if active.get("reason") == "ClusterQueueIsInactive" and detail else text(active, "message")
        return Diagnosis(
            [f"Its queue {name}, which leads to ClusterQueue {target}, admits nothing: {cause.rstrip('.')}."],
            "have an administrator mend or resume the queue",
        )
    return None


def _unqueued(trace: Trace) -> Diagnosis:
    subject = trace.subject
    diagnosis = pods.state(trace) if trace.pods or pods.refused(trace) else Diagnosis()
    if dig(subject, "spec", "suspend") is True:
        diagnosis.sentences.append("It is suspended, and nothing will resume it.")
    labels, annotations = (mapping(subject, "metadata", key) for key in ("labels", "annotations"))
    told = f"It is in no queue, since it has no label {QUEUE}, so it has no quota set aside."
    if near := get_close_matches(QUEUE, labels, n=1, cutoff=0.8):
        told += f" Its label {near[0]} is misspelt."
    elif QUEUE in annotations or QUEUE in mapping(subject, "spec", "template", "metadata", "labels"):
        told += " That name counts only among the object's own labels."
    return Diagnosis([told, *diagnosis.sentences], _label_it(trace, []))


def _label_it(trace: Trace, near: list[str]) -> str:
    names = near or [name_of(each) for each in trace.local_queues or ()]
    if trace.local_queues is not None and not names:
        return (
            "if you meant another namespace, create it again there with -n. Otherwise have an administrator give this"
            " one a share of the cards, which the other teams then lose:"
            f" slicetoll queues --follow --team {namespace_of(trace.subject)}=1 | kubectl apply -f -"
        )
    choice = f", where NAME is one of {listed(names, 8)}" if len(names) > 1 else ""
    return f"create it again with the label {QUEUE}: {names[0] if len(names) == 1 else 'NAME'}{choice}"
