"""A Workload that Kueue has not admitted."""

from collections.abc import Sequence

from admission.diagnosis.stages import holds, queue, shortage
from admission.diagnosis.stages.request import missing_profile, profiles_behind, stored_uncharged
from admission.diagnosis.stages.trace import Diagnosis, Trace
from admission.inventory.workloads import COMPARES_CLAIMS, by_name, has_lost_claims, is_active, is_waiting
from admission.output.wording import counted, listed
from handlers.kube.names import MULTIKUEUE
from handlers.kube.objects import condition, is_true, name_of, namespace_of
from handlers.kube.unstructured import Json, dig, items, mapping, text


def not_admitted(trace: Trace, workload: Json) -> Diagnosis:
    evicted = condition(workload, "Evicted") if is_true(workload, "Evicted") else {}
    if not is_active(workload):
        patch = """--type=merge -p '{"spec":{"active":true}}'"""
        return Diagnosis(
            [f"Its Workload is deactivated{because(evicted)}."],
            f"to resume it, run: kubectl -n {namespace_of(workload)} patch workload {name_of(workload)} {patch}",
        )
    if dig(workload, "status", "admission"):
        if evicted:
            return Diagnosis(
                [f"Kueue is evicting it{because(evicted)}."], "wait; it is queued again once its Pods stop"
            )
        return _checks(trace, workload)
    requeue = mapping(workload, "status", "requeueState")
    if evicted.get("reason") == "PodsReadyTimeout" and requeue.get("requeueAt") and not is_true(workload, "Requeued"):
        times = counted(requeue.get("count") or 1, "time")
        told = f"Kueue has admitted it {times}, and taken the quota back because its Pods did not start in time."
        return Diagnosis(
            [told, f"It goes back to the queue at {requeue['requeueAt']}."],
            "run this again once it is admitted, to see what its Pods wait for",
        )
    diagnosis = _without_quota(trace, workload)
    if evicted:
        was = "preempted" if evicted.get("reason") == "Preempted" else "evicted"
        reclaimed = condition(workload, "Preempted").get("reason") == "InCohortReclamation" and was == "preempted"
        cause = ", since it was using quota that another team needed back" if reclaimed else because(evicted)
        diagnosis.sentences.insert(0, f"It was admitted and then {was}{cause}.")
    return diagnosis


def because(state: Json) -> str:
    return f": {message}" if (message := text(state, "message").rstrip(".")) else ""


def place(workloads: Sequence[Json]) -> str:
    admissions = [mapping(each, "status", "admission") for each in workloads]
    assigned = [each for admission in admissions for each in items(admission, "podSetAssignments")]
    flavors = sorted({flavor for each in assigned for flavor in mapping(each, "flavors").values()})
    on = f", on the flavor{'s' * (len(flavors) > 1)} {listed(flavors)}" if flavors else ""
    return f"in ClusterQueue {text(admissions[0], 'clusterQueue')}{on}"


def _without_quota(trace: Trace, workload: Json) -> Diagnosis:
    name, state = text(workload, "spec", "queueName"), condition(workload, "QuotaReserved")
    if state.get("reason") == "OnHold":
        return Diagnosis([f"It does not ask for quota at the moment{because(state)}."])
    if not name:
        return queue.without_workload(trace)
    if (
        diagnosis := queue.unusable_queue(trace, name)
        or stored_uncharged(trace, because(state))
        or _no_card(trace, name)
        or holds.held(trace, workload)
    ):
        return diagnosis
    if not (tried := _tried_in_its_place(trace, workload)):
        if has_lost_claims(workload):
            return Diagnosis(
                [f"Its Workload lacks its claims, and {COMPARES_CLAIMS}."],
                "on such a Kueue, delete it and create it again, after any ResourceClaimTemplate of its own",
            )
        return Diagnosis(
            [f"It is in the queue {name}, and Kueue has not tried it yet."],
            "wait for the workloads ahead of it; if there are none, see whether Kueue runs",
        )
    diagnosis = shortage.of(trace, tried) or Diagnosis(
        [f"It waits in the queue {name}. Kueue says{because(condition(tried, 'QuotaReserved'))}."],
        "mend what Kueue names, or show this to an administrator",
    )
    diagnosis.sentences += holds.passed_over(trace, workload)
    return diagnosis


def _no_card(trace: Trace, local_queue: str) -> Diagnosis | None:
    models = {name: card.profiles for name, card in trace.context.models.items()}
    if diagnosis := missing_profile(trace, models, "GPU model in the settings"):
        return diagnosis
    if not (found := trace.queue_behind(local_queue)) or found.dispatches:
        return None
    offers = {
        flavor.name: {p for p in profiles_behind(trace, flavor.node_labels) if not flavor.bars(p.nvidia_resource)}
        for flavor in found.flavors_with({trace.context.settings.quota_resource})
    }
    return missing_profile(trace, offers, f"flavor of ClusterQueue {found.name}") if all(offers.values()) else None


def _tried_in_its_place(trace: Trace, workload: Json) -> Json | None:
    """Of equal Workloads in a queue, Kueue tries only the first, and writes its reasons on that one alone."""
    shape = _shape(workload)
    tried = [
        each
        for each in (workload, *trace.other_workloads)
        if is_waiting(each) and "couldn't assign flavors" in because(condition(each, "QuotaReserved"))
        if _shape(each) == shape
    ]
    state = condition(workload, "QuotaReserved")
    own = workload if because(state) and state.get("reason") != "PendingEvaluation" else None
    return min(tried, key=lambda each: text(each, "metadata", "creationTimestamp"), default=own)


def _shape(workload: Json) -> list[object]:
    shape = [namespace_of(workload), dig(workload, "spec", "queueName"), dig(workload, "spec", "priority")]
    for pod_set in items(workload, "spec", "podSets"):
        spec = mapping(pod_set, "template", "spec")
        containers = (*items(spec, "initContainers"), *items(spec, "containers"))
        shape += [pod_set.get("count"), *(dig(each, "resources", "requests") for each in containers)]
        shape += [dig(each, "resources", "limits") for each in containers]
        shape += [spec.get(key) for key in ("nodeSelector", "affinity", "tolerations", "overhead", "resourceClaims")]
    return shape


def _checks(trace: Trace, workload: Json) -> Diagnosis:
    sentences = [f"It has quota {place([workload])}."]
    pending = [each for each in items(workload, "status", "admissionChecks") if each.get("state") != "Ready"]
    controllers = {name: text(each, "spec", "controllerName") for name, each in by_name(trace.admission_checks).items()}
    workers = items(workload, "status", "nominatedClusterNames")
    is_dispatched = any(
        (kind := trace.context.kinds.of(obj)) and kind.is_dispatched(obj) for obj in (trace.subject, *trace.owners)
    )
    if workers or is_dispatched or any(controllers.get(each["name"]) == MULTIKUEUE for each in pending):
        offered = f" It has been offered to {listed(workers)}." if workers else ""
        said = [f"The check {each['name']} says{because(each)}." for each in pending if because(each)]
        return Diagnosis(
            [*sentences, f"It waits for a worker cluster to admit it through MultiKueue.{offered}", *said],
            f"ask each worker: slicetoll explain workload/{name_of(workload)} -n {namespace_of(workload)}"
            " --context WORKER. If none has it or all is well there, a worker is not connected or has refused the"
            " job, which only Kueue's log on this cluster shows",
        )
    sentences += [f"It waits for the admission check {e['name']}, which is {e['state']}{because(e)}." for e in pending]
    if not pending:
        sentences.append(f"Kueue has not admitted it yet{because(condition(workload, 'Admitted'))}.")
    return Diagnosis(sentences, "wait, or ask an administrator about the check")
