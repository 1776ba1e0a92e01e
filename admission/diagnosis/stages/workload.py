"""All that holds one workload back: a finding for each way in which its Workloads, and its Pods, are stuck."""

from collections.abc import Sequence
from dataclasses import replace

from admission.diagnosis.family import Family
from admission.diagnosis.findings import Finding, Status, ok, warning
from admission.diagnosis.stages import admission, pods, queue, rollout
from admission.diagnosis.stages.tried import held_alike
from admission.output.wording import counted
from handlers.kube.names import MULTIKUEUE_ORIGIN
from handlers.kube.objects import condition, has_ended, is_being_deleted, is_true, labels_of
from handlers.kube.unstructured import Json, text


def of_workload(family: Family) -> list[Finding]:
    workloads = sorted(family.workloads, key=lambda each: text(each, "metadata", "creationTimestamp"))
    live = [each for each in workloads if not is_true(each, "Finished")]
    if is_being_deleted(family.subject):
        return [ok("It is being deleted.")]
    if has_ended(family.subject) or (workloads and not live and not pods.refused(family)):
        return [_finished(family.subject, condition(workloads[-1], "Finished") if workloads else {})]
    if not live:
        return queue.without_workload(family)
    waiting = [each for each in live if not is_true(each, "Admitted") or is_true(each, "Evicted")]
    admitted = [each for each in live if is_true(each, "Admitted") and not is_true(each, "Evicted")]
    findings = _admitted(family, admitted, has_waiting=bool(waiting)) if admitted else []
    if waiting and len(live) > 1:
        findings.append(ok(f"Of its {counted(len(live), 'Workload')}, Kueue has admitted {len(admitted)}."))
    for alike in held_alike(waiting):
        findings += [each for each in admission.not_admitted(family, alike[0]) if each not in findings]
    if stalled := rollout.stalled(family):  # so it is no use to wait
        return [*(replace(each, remedy="") if each.status is Status.OK else each for each in findings), stalled]
    return findings


def _finished(subject: Json, last: Json) -> Finding:
    """`last` is the condition Finished of its newest Workload."""
    if has_ended(subject):
        return ok(f"It has ended{admission.because(last)}. It holds no quota.")
    if MULTIKUEUE_ORIGIN in labels_of(subject) and last.get("reason") == "OutOfSync":
        return warning(
            "This copy no longer matches its Workload, as after a scale-down, so Kueue has stopped it.",
            "if that lasts, it holds the manager's quota for nothing: delete it there and submit it again",
        )
    return ok(f"Its last Workload has finished{admission.because(last)}. It holds no quota.")


def _admitted(family: Family, workloads: Sequence[Json], has_waiting: bool) -> list[Finding]:
    if worker := text(workloads[0], "status", "clusterName"):
        where = f"Its Pods are there, so ask that cluster: run this again with --context for {worker}."
        return [ok(f"MultiKueue has handed it to the worker cluster {worker}.", details=[where])]
    if not has_waiting:
        return [ok(f"Kueue has admitted it {admission.place(workloads)}."), *pods.of_pods(family)]
    # The Pods behind Kueue's gate are those of the Workloads that wait.
    return pods.of_pods(family, but_for=lambda pod: pods.ADMISSION_GATE in pods.gates(pod)) if family.pods else []
