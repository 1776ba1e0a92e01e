"""A Workload that Kueue has not admitted."""

from collections.abc import Sequence
from dataclasses import replace

from admission.diagnosis.family import Family
from admission.diagnosis.findings import Finding, ok, warning
from admission.diagnosis.stages import holds, queue, shortage
from admission.diagnosis.stages.request import missing_profile, profiles_behind, stored_uncharged
from admission.diagnosis.stages.tried import tried_in_its_place
from admission.diagnosis.undelivered import COMPARES_CLAIMS, has_lost_claims
from admission.inventory.sources import ADMISSION_CHECKS
from admission.inventory.workloads import is_active
from admission.output.wording import counted, listed, plural
from handlers.kube.names import MULTIKUEUE
from handlers.kube.objects import condition, is_true, name_of, namespace_of
from handlers.kube.unstructured import Json, dig, items, mapping, text

_WHY_PREEMPTED = {
    "InClusterQueue": "another job of its ClusterQueue had priority over it",
    "InCohortReclamation": "it was using quota that another team needed back",
    "InCohortReclaimWhileBorrowing": "it was using borrowed quota, and another team's job had priority over it",
    "InCohortFairSharing": "its team had more than its fair share of the borrowed quota",
}
"""By the reason of Kueue's condition Preempted, whose own message names only UIDs."""


def not_admitted(family: Family, workload: Json) -> list[Finding]:
    """What it waits for comes last, after any word on how it came to wait."""
    evicted = condition(workload, "Evicted") if is_true(workload, "Evicted") else {}
    if not is_active(workload):
        patch = """--type=merge -p '{"spec":{"active":true}}'"""
        resume = f"to resume it, run: kubectl -n {namespace_of(workload)} patch workload {name_of(workload)} {patch}"
        return [ok(f"Its Workload is deactivated{because(evicted)}.", resume)]
    if dig(workload, "status", "admission"):
        if evicted:
            return [ok(f"Kueue is evicting it{because(evicted)}.", "wait; it is queued again once its Pods stop")]
        return [_checks(family, workload)]
    requeue = mapping(workload, "status", "requeueState")
    if evicted.get("reason") == "PodsReadyTimeout" and requeue.get("requeueAt") and not is_true(workload, "Requeued"):
        times = counted(requeue.get("count") or 1, "time")
        told = f"Kueue has admitted it {times}, and taken the quota back because its Pods did not start in time."
        remedy = "run this again once it is admitted, to see what its Pods wait for"
        return [warning(told, remedy, [f"It goes back to the queue at {requeue['requeueAt']}."])]
    if not evicted:
        return [_without_quota(family, workload)]
    is_preempted = evicted.get("reason") == "Preempted"
    was = "preempted" if is_preempted else "evicted"
    known = _WHY_PREEMPTED.get(text(condition(workload, "Preempted"), "reason")) if is_preempted else None
    cause = f", since {known}" if known else because(evicted)
    return [ok(f"It was admitted and then {was}{cause}."), _without_quota(family, workload)]


def because(state: Json) -> str:
    return f": {message}" if (message := text(state, "message").rstrip(".")) else ""


def place(workloads: Sequence[Json]) -> str:
    admissions = [mapping(each, "status", "admission") for each in workloads]
    assigned = [each for admission in admissions for each in items(admission, "podSetAssignments")]
    flavors = sorted({flavor for each in assigned for flavor in mapping(each, "flavors").values()})
    on = f", on the {plural('flavor', len(flavors))} {listed(flavors)}" if flavors else ""
    return f"in ClusterQueue {text(admissions[0], 'clusterQueue')}{on}"


def _without_quota(family: Family, workload: Json) -> Finding:
    name, state = text(workload, "spec", "queueName"), condition(workload, "QuotaReserved")
    if state.get("reason") == "OnHold":
        return ok(f"It does not ask for quota at the moment{because(state)}.")
    if not name:
        return queue.without_workload(family)[-1]
    if (
        finding := queue.unusable_queue(family, name)
        or stored_uncharged(family, because(state))
        or _no_card(family, name)
        or holds.held(family, workload)
    ):
        return finding
    if not (tried := tried_in_its_place(family.snapshot, workload)):
        if has_lost_claims(workload):
            return warning(
                f"Its Workload lacks its claims, and {COMPARES_CLAIMS}.",
                "on such a Kueue, delete it and create it again, after any ResourceClaimTemplate of its own",
            )
        return ok(
            f"It is in the queue {name}, and Kueue has not tried it yet.",
            "wait for the workloads ahead of it; if there are none, see whether Kueue runs",
        )
    finding = shortage.of(family, tried) or warning(
        f"It waits in the queue {name}. Kueue says{because(condition(tried, 'QuotaReserved'))}.",
        "mend what Kueue names, or show this to an administrator",
    )
    return replace(finding, details=[*finding.details, *holds.passed_over(family, workload)])


def _no_card(family: Family, local_queue: str) -> Finding | None:
    models = {name: card.profiles for name, card in family.context.models.items()}
    # With none listed, its queue may reach a model that has never been seen.
    if family.context.listed and (finding := missing_profile(family, models, "GPU model here")):
        return finding
    if not (found := family.queue_behind(local_queue)) or found.dispatches:
        return None
    offers = {}
    for flavor in found.flavors_with({family.context.settings.quota_resource}):
        barred = found.quotas[flavor].keys() - found.usable(flavor)
        profiles = profiles_behind(family, family.snapshot.flavor(flavor).node_labels)
        offers[flavor] = {profile for profile in profiles if profile.nvidia_resource not in barred}
    return missing_profile(family, offers, f"flavor of ClusterQueue {found.name}") if all(offers.values()) else None


def _checks(family: Family, workload: Json) -> Finding:
    told = f"It has quota {place([workload])}."
    pending = [each for each in items(workload, "status", "admissionChecks") if each.get("state") != "Ready"]
    controllers = {name: each for (_, name), each in family.snapshot.known(ADMISSION_CHECKS).items()}
    workers = items(workload, "status", "nominatedClusterNames")
    is_dispatched = any((kind := family.context.kinds.of(obj)) and kind.is_dispatched(obj) for obj in family.lineage)
    if workers or is_dispatched or any(controllers.get(each["name"]) == MULTIKUEUE for each in pending):
        offered = f" It has been offered to {listed(workers)}." if workers else ""
        said = [f"The check {each['name']} says{because(each)}." for each in pending if because(each)]
        return ok(
            told,
            f"ask each worker: slicetoll explain workload/{name_of(workload)} -n {namespace_of(workload)}"
            " --context WORKER. If none has it or all is well there, a worker is not connected or has refused the"
            " job, which only Kueue's log on this cluster shows",
            [f"It waits for a worker cluster to admit it through MultiKueue.{offered}", *said],
        )
    sentences = [f"It waits for the admission check {e['name']}, which is {e['state']}{because(e)}." for e in pending]
    if not pending:
        sentences.append(f"Kueue has not admitted it yet{because(condition(workload, 'Admitted'))}.")
    return ok(told, "wait, or ask an administrator about the check", sentences)
