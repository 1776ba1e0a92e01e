"""Pods that hold slices which no quota counts, and Pods that lack the slices which it does.

A Workload is owned by the job that it admits, or by the Pods themselves. So a Pod's Workload is found by walking up
from the Pod through its controllers, which may be as many as Job, JobSet and TrainJob.
"""

from collections import defaultdict
from collections.abc import Iterator

from admission.diagnosis.family import owners_in, references
from admission.diagnosis.findings import Finding, fault, ok, unchecked, warning
from admission.diagnosis.undelivered import REMEDY, why_no_gpu
from admission.diagnosis.views import fault_unless_auditing, is_exempt, is_live, jobs_of, manages, title
from admission.inventory.holdings import Allocated
from admission.inventory.pods import asked_by
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import POD_MANIFESTS, RESOURCE_CLAIMS, WORKLOAD_MANIFESTS, manifests_of
from admission.output.wording import counted
from handlers import holds_slices, pod_sets
from handlers.core.review.owners import REPLICA_SET
from handlers.core.scope import is_managed
from handlers.kube.names import KUEUE, POD_SET, QUEUE
from handlers.kube.objects import is_true, labels_of, name_of, namespace_of, uid_of
from handlers.kube.quantity import parse_whole
from handlers.kube.unstructured import Json, dig, items, mapping, text


def pods(snapshot: Snapshot) -> Iterator[Finding]:
    claims = snapshot.items(RESOURCE_CLAIMS) if snapshot.context.backend.uses_claims else {}
    live = (pod for pod in snapshot.all(POD_MANIFESTS) if is_live(pod) and not is_exempt(snapshot, pod))
    if named := [f"{title(pod)}: {cause}" for pod in live if (cause := why_no_gpu(pod, claims, snapshot.context))]:
        yield fault(f"no GPU can reach {counted(len(named), 'Pod')} that asked for slices", REMEDY, sorted(named))
    yield from _outside_quota(snapshot)


def _outside_quota(snapshot: Snapshot) -> Iterator[Finding]:
    holders = [pod for pod in snapshot.all(POD_MANIFESTS) if _holds(snapshot, pod)]
    admissions = _Admissions(snapshot)
    unqueued: list[str] = []
    unadmitted: list[str] = []
    overdrawn: list[str] = []
    for pod in holders:
        gb = sum(profile.gb for profile in asked_by(pod, snapshot.context))
        total = sum(each.profile.gb for each in _allocated(snapshot).get(uid_of(pod), ())) or gb
        held = f"{title(pod)} holds {total} GB" if total else title(pod)
        if not (workloads := admissions.of(pod)):
            (unadmitted if admissions.is_queued(pod) else unqueued).append(held)
        elif gb > (charged := max(admissions.charged_gb(workload, pod) for workload in workloads)):
            overdrawn.append(f"{held}, and Workload {name_of(workloads[0])} counts {charged}")
    if (unadmitted or unqueued) and (jobs_of(snapshot).unread or not snapshot.has(manifests_of(REPLICA_SET))):
        summary = "some Pods with slices cannot be traced to a Workload, since not every kind could be listed"
        yield unchecked(summary, "use an account that may list them everywhere", sorted(unadmitted + unqueued))
        return
    if unadmitted:
        yield fault_unless_auditing(snapshot)(
            f"no admitted Workload counts the slices of {counted(len(unadmitted), 'queued Pod')}",
            "mend what `scope` and `integrations` find, then delete each Pod, or its workload if that has finished",
            sorted(unadmitted),
        )
    if overdrawn:
        yield fault_unless_auditing(snapshot)(
            f"the slices of {counted(len(overdrawn), 'Pod')} come to more than their Workload was charged",
            "stop any webhook or LimitRange that adds a slice, and create each workload again with all that it needs",
            sorted(overdrawn),
        )
    if unqueued:
        yield _unqueued(snapshot, sorted(unqueued))
    if not (unadmitted or overdrawn or unqueued):
        yield ok(f"admitted Workloads count every slice that is held, by {counted(len(holders), 'Pod')}")


def _unqueued(snapshot: Snapshot, held: list[str]) -> Finding:
    summary = f"slices are held outside any queue, by {counted(len(held), 'Pod')}, so admitted jobs may find none free"
    remedy = f"create each workload again with the label {QUEUE}"
    if snapshot.settings.unqueued == "deny" and snapshot.settings.mode == "enforce":
        return fault(summary, remedy, held)
    if snapshot.settings.unqueued in ("auto", "deny"):
        return warning(summary, remedy, held)
    return warning(summary, f"{remedy}; to refuse new ones, set:", held, {"unqueued": "auto"})


def _allocated(snapshot: Snapshot) -> Allocated:
    return snapshot.allocated if snapshot.known(RESOURCE_CLAIMS) else {}


def _holds(snapshot: Snapshot, pod: Json) -> bool:
    """A Pod that waits for a Node counts, since it takes the next slice that is free. A gated one does not."""
    if not is_live(pod) or is_exempt(snapshot, pod) or items(pod, "spec", "schedulingGates"):
        return False
    return uid_of(pod) in _allocated(snapshot) or holds_slices(pod, snapshot.context)


class _Admissions:
    """The Workloads that hold quota now."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._owners = snapshot, owners_in(snapshot)
        self._by_owner: dict[str, list[Json]] = defaultdict(list)
        self._by_name: dict[tuple[str, str], Json] = {}
        self._charges: dict[str, dict[str, int]] = {}
        for workload in snapshot.all(WORKLOAD_MANIFESTS):
            if is_true(workload, "Admitted") and not is_true(workload, "Finished"):
                self._by_name[namespace_of(workload), name_of(workload)] = workload
                for owner in references(workload):
                    self._by_owner[text(owner, "uid")].append(workload)

    def of(self, pod: Json) -> list[Json]:
        above = [*self._owners.controllers(pod)]
        for uid in (uid_of(pod), *(uid for uid, _ in above)):
            if uid in self._by_owner:
                return self._by_owner[uid]
        # Kueue also names the Workload on the Pod. A copy of the Pod has that too, so it serves only where the
        # walk ends at a kind that we do not read.
        name = text(pod, "metadata", "annotations", KUEUE + "workload")
        named = self._by_name.get((namespace_of(pod), name))
        return [named] if named and above and above[-1][1] is None else []

    def is_queued(self, pod: Json) -> bool:
        snapshot, family = self._snapshot, (pod, *self._owners.known_controllers(pod))
        return manages(snapshot, namespace_of(pod)) and any(is_managed(each, snapshot.settings) for each in family)

    def charged_gb(self, workload: Json, pod: Json) -> int:
        """For each Pod of the pod set that this one belongs to, or of the dearest if it does not say."""
        if (key := uid_of(workload)) not in self._charges:
            self._charges[key] = self._read_charges(workload)
        charges = self._charges[key]
        return charges.get(labels_of(pod).get(POD_SET, ""), max(charges.values(), default=0))

    def _read_charges(self, workload: Json) -> dict[str, int]:
        quota = self._snapshot.settings.quota_resource
        charges = {each.name: each.gb for each in pod_sets(workload, self._snapshot.context)}
        for pod_set in items(workload, "spec", "podSets"):
            overhead = parse_whole(mapping(pod_set, "template", "spec", "overhead").get(quota)) or 0
            name = dig(pod_set, "name")
            charges[name] = charges.get(name, 0) + overhead
        return charges
