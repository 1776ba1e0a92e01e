"""From a trace to sentences: what was asked for, where it is stuck, and what to do.

The stages are taken in the order in which a workload passes them: queue, quota, admission checks, Pods. The first
that it has not passed is the answer.
"""

from collections.abc import Sequence

from admission.diagnosis.stages import admission, pods, queue
from admission.diagnosis.stages.request import asked_for
from admission.diagnosis.stages.trace import Diagnosis, Trace
from admission.output.wording import counted
from handlers.kube.names import MULTIKUEUE_ORIGIN
from handlers.kube.objects import condition, has_ended, is_being_deleted, is_true, labels_of
from handlers.kube.unstructured import Json, text


def explain(trace: Trace) -> list[str]:
    diagnosis = _diagnosis(trace)
    ending = f"What to do: {diagnosis.remedy}." if diagnosis.remedy else "Nothing is stuck."
    return [asked_for(trace), *diagnosis.sentences, ending]


def _diagnosis(trace: Trace) -> Diagnosis:
    workloads = sorted(trace.workloads or (), key=lambda each: text(each, "metadata", "creationTimestamp"))
    live = [each for each in workloads if not is_true(each, "Finished")]
    if is_being_deleted(trace.subject):
        return Diagnosis(["It is being deleted."])
    if has_ended(trace.subject) or (workloads and not live and not pods.refused(trace)):
        return _finished(trace.subject, condition(workloads[-1], "Finished") if workloads else {})
    if not live:
        return queue.without_workload(trace)
    waiting = [each for each in live if not is_true(each, "Admitted") or is_true(each, "Evicted")]
    if not waiting:
        return _admitted(trace, live)
    diagnosis = admission.not_admitted(trace, waiting[0])
    if len(live) > 1:
        told = f"Of its {counted(len(live), 'Workload')}, Kueue has admitted {len(live) - len(waiting)}."
        diagnosis.sentences.insert(0, f"{told} This is about the oldest that waits.")
    return diagnosis


def _finished(subject: Json, last: Json) -> Diagnosis:
    """`last` is the condition Finished of its newest Workload."""
    if has_ended(subject):
        return Diagnosis([f"It has ended{admission.because(last)}. It holds no quota."])
    if MULTIKUEUE_ORIGIN in labels_of(subject) and last.get("reason") == "OutOfSync":
        return Diagnosis(
            ["This copy no longer matches its Workload, as after a scale-down, so Kueue has stopped it."],
            "if that lasts, it holds the manager's quota for nothing: delete it there and submit it again",
        )
    return Diagnosis([f"Its last Workload has finished{admission.because(last)}. It holds no quota."])


def _admitted(trace: Trace, workloads: Sequence[Json]) -> Diagnosis:
    if worker := text(workloads[0], "status", "clusterName"):
        where = f"Its Pods are there, so ask that cluster: run this again with --context for {worker}."
        return Diagnosis([f"MultiKueue has handed it to the worker cluster {worker}.", where])
    diagnosis = pods.state(trace)
    diagnosis.sentences.insert(0, f"Kueue has admitted it {admission.place(workloads)}.")
    return diagnosis
