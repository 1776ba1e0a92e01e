"""The writes by which room is made. Each can be repeated, and none rests on an object that has changed since."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime

from admission.cluster.client import path
from admission.controller import metrics
from admission.controller.reconciler import CHANGED, Pass, Ref, Report, version_of
from admission.desired.room.choice import failure_title
from admission.desired.room.steps import Action, Clearing
from admission.inventory.clearings import HOLD, RESPITE, STOPPED, HoldRecord, Place, Victim, stop_key
from admission.inventory.records import format_record
from admission.inventory.sources import NODES, RESOURCE_CLAIMS
from admission.inventory.workloads import is_active
from handlers.kube.objects import condition, is_true, uid_of
from handlers.kube.unstructured import Json, content_hash, dig, items, mapping, text

_DRA = "resource.k8s.io/v1"
_FINALIZER = "resource.kubernetes.io/delete-protection"
"""The scheduler puts it on each claim that it allocates, and Kubernetes takes it off when it frees the devices."""


def hold_name(hold: HoldRecord) -> str:
    """A hold is named after its card, so that no card can have two."""
    return f"slicetoll-hold-{content_hash([hold.pool, hold.card], 16)}"


class Writes:
    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._owners: list[Json] | None = None

    async def hold(self, cluster: Pass, holds: Sequence[HoldRecord], summary: str) -> Report:
        dra = cluster.snapshot.settings.dra
        for hold in holds:
            request = {"name": "held", "exactly": {"deviceClassName": dra.device_class_name, "count": len(hold.places)}}
            metadata = {
                "name": hold_name(hold),
                "namespace": self._namespace,
                "labels": {HOLD: "true"},
                "annotations": {HOLD: format_record(hold)},
                "ownerReferences": await self._our_account(cluster),
            }
            spec = {"devices": {"requests": [request]}}
            claim = {"apiVersion": _DRA, "kind": "ResourceClaim", "metadata": metadata, "spec": spec}
            if not (report := await cluster.create(RESOURCE_CLAIMS, claim, summary)).failed:
                results = [_result(hold, place, dra.driver) | {"request": "held"} for place in hold.places]
                patch = {"status": {"allocation": {"devices": {"results": results}, "nodeSelector": _only(hold.node)}}}
                ref = Ref(RESOURCE_CLAIMS, (self._namespace, hold_name(hold)))
                report = await cluster.patch(ref, None, patch, summary, "status")
            if report.failed:
                return report  # what there is of it is released as cut short
        return report

    async def release(self, cluster: Pass, name: str, why: str) -> Report:
        ref = Ref(RESOURCE_CLAIMS, (self._namespace, name))
        hold = cluster.items(RESOURCE_CLAIMS)[ref.key].hold
        assert hold
        return await cluster.delete(ref, hold.version, f"its hold is released, since {why}")

    async def carry_out(self, cluster: Pass, clearing: Clearing, action: Action, why: str) -> Report:
        record = clearing.record
        stopped = [(each.node, each.title) for each in record.victims if each not in clearing.running]
        if action is Action.GIVE_UP:
            stopped.append((record.node, failure_title(record.title)))
        # Before the holds go, since they alone tell who was stopped.
        reports = await _note_stops(cluster, stopped)
        if action is Action.STOP:
            reports += [await _stop(cluster, record, victim) for victim in clearing.running]
        elif action is Action.HAND_OVER:
            reports += await _hand_over(cluster, clearing)
        elif action is not Action.WAIT and not any(report.failed and report.outdated for report in reports):
            reports += [await self.release(cluster, name, why) for name in clearing.holds]
            why = f"is released, since {why}"
        return next((each for each in reports if each.failed), Report(f"the hold on {record.node} {why}"))

    async def _our_account(self, cluster: Pass) -> list[Json]:
        """As the owner of each hold, so that Kubernetes deletes the holds when slicetoll is uninstalled."""
        if self._owners is None:
            review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
            reply = await cluster.api.create(path(review["apiVersion"], "selfsubjectreviews"), review)
            user = mapping(reply, "status", "userInfo")
            account, _, name = text(user, "username").rpartition(":")
            owner = {"apiVersion": "v1", "kind": "ServiceAccount", "name": name, "uid": text(user, "uid")}
            self._owners = [owner] if account == f"system:serviceaccount:{self._namespace}" else []
        return self._owners


async def _stop(cluster: Pass, record: HoldRecord, victim: Victim) -> Report:
    ref = cluster.workload((victim.namespace, victim.workload))
    now: Json = await cluster.api.get(ref.path()) or {}
    reserved_at = text(condition(now, "QuotaReserved"), "lastTransitionTime")
    is_stopping = is_true(now, "Evicted") or is_true(now, "Finished") or not is_active(now)
    if (uid_of(now), reserved_at) != (victim.uid, victim.reserved_at) or is_stopping:
        return CHANGED
    if victim.is_moved:
        reason, how, why = "Moved", "Moved, since it is marked movable,", "which is marked movable and fits elsewhere"
    else:
        reason, how, why = "Preempted", "Preempted", "as its ClusterQueue's policy allows"
    message = f"{how} to make room on {victim.node} for {record.title}"
    patch = {"status": _evicted(now, message, f"{cluster.snapshot.now:%Y-%m-%dT%H:%M:%SZ}")}
    if (report := await cluster.patch(ref, version_of(now), patch, message, "status")).failed or cluster.dry_run:
        return report
    metrics.STOPS.labels(reason.lower()).inc()
    await cluster.event(ref, reason, message)
    waiter = cluster.workload((record.namespace, record.workload))
    await cluster.event(waiter, "MakingRoom", f"For a place on {victim.node}, it stops {victim.title}, {why}")
    return report


def _evicted(workload: Json, message: str, time: str) -> Json:
    """The status that Kueue sets when it preempts. It then stops the job, and queues the Workload again."""
    evicted = {
        "type": "Evicted",
        "status": "True",
        "reason": "Preempted",
        "message": message,
        "lastTransitionTime": time,
        "observedGeneration": dig(workload, "metadata", "generation"),
    }
    others = [each for each in items(workload, "status", "conditions") if each["type"] != "Evicted"]
    status = {"conditions": [*others, evicted]}
    if checks := items(workload, "status", "admissionChecks"):
        pending = {"state": "Pending", "lastTransitionTime": time, "message": "Reset after an eviction"}
        status["admissionChecks"] = [{"name": each["name"], **pending} for each in checks]
    return status


async def _hand_over(cluster: Pass, clearing: Clearing) -> list[Report]:
    by_claim: dict[str, list[tuple[HoldRecord, Place]]] = defaultdict(list)
    for hold, place, _ in clearing.to_hand_over:
        by_claim[place.claim].append((hold, place))
    return [await _allocate(cluster, name, places) for name, places in by_claim.items()]


async def _allocate(cluster: Pass, name: str, places: Sequence[tuple[HoldRecord, Place]]) -> Report:
    """As the scheduler would. It then binds the Pod to that Node, or frees the claim if the Pod cannot go there."""
    (hold, first), driver = places[0], cluster.snapshot.settings.dra.driver
    ref = Ref(RESOURCE_CLAIMS, (hold.namespace, name))
    claim = await cluster.api.get(ref.path())
    finalizers = items(claim, "metadata", "finalizers")
    if claim and not dig(claim, "status", "allocation") and _FINALIZER not in finalizers:
        patch = {"metadata": {"finalizers": [*finalizers, _FINALIZER]}}
        if (report := await cluster.patch(ref, version_of(claim), patch, "")).failed:
            return report
        claim = await cluster.api.get(ref.path())
    if not claim or dig(claim, "status", "allocation"):
        return CHANGED
    devices: Json = {"results": [_result(*each, driver) for each in places]}
    if config := await _config(cluster, claim, {each.request for _, each in places}):
        devices["config"] = config
    pod = {"resource": "pods", "name": first.pod, "uid": cluster.snapshot.pods[hold.namespace, first.pod].uid}
    status = {"allocation": {"devices": devices, "nodeSelector": _only(hold.node)}, "reservedFor": [pod]}
    return await cluster.patch(ref, version_of(claim), {"status": status}, "handed over", "status")


async def _config(cluster: Pass, claim: Json, chosen: set[str]) -> list[Json]:
    """What the DeviceClasses and the claim tell the driver. It reads that from the allocation alone."""
    found = []
    for request in items(claim, "spec", "devices", "requests"):
        named = {f"{request['name']}/{each['name']}": each for each in items(request, "firstAvailable")}
        for name, asked in (named or {request["name"]: request["exactly"]}).items():
            if name in chosen:
                device_class = await cluster.api.get(path(_DRA, "deviceclasses", "", asked["deviceClassName"]))
                found += [
                    {"source": "FromClass", "requests": [name], **c} for c in items(device_class, "spec", "config")
                ]
    chosen = chosen | {name.partition("/")[0] for name in chosen}
    own = items(claim, "spec", "devices", "config")
    return found + [{"source": "FromClaim", **each} for each in own if chosen & {*each.get("requests", chosen)}]


def _result(hold: HoldRecord, place: Place, driver: str) -> Json:
    return {"request": place.request, "driver": driver, "pool": hold.pool, "device": place.device}


def _only(node: str) -> Json:
    return {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]}


async def _note_stops(cluster: Pass, stopped: Sequence[tuple[str, str]]) -> list[Report]:
    """`stopped` has a Node and a title for each. The note goes on the Node, since a new Pod has a new Workload."""
    now, reports = cluster.snapshot.now.replace(microsecond=0), []
    for name in dict(stopped):
        if node := cluster.items(NODES).get(("", name)):
            record = {stop_key(title): now for its, title in stopped if its == name} | _recent(node.stopped, now)
            if record != node.stopped:
                reports.append(await _write_stops(cluster, name, node.version, record))
    return reports


async def forget_old_stops(cluster: Pass) -> dict[str, Report]:
    reports = {}
    for node in cluster.items(NODES).values():
        if node.stopped and not _recent(node.stopped, cluster.snapshot.now):
            reports[f"node/{node.name}"] = await _write_stops(cluster, node.name, node.version, {})
    return reports


def _recent(stopped: Mapping[str, datetime], now: datetime) -> dict[str, datetime]:
    return {key: time for key, time in stopped.items() if now - time < RESPITE}


async def _write_stops(cluster: Pass, node: str, version: str, record: Mapping[str, datetime]) -> Report:
    patch = {"metadata": {"annotations": {STOPPED: format_record(record) if record else None}}}
    return await cluster.patch(Ref(NODES, ("", node)), version, patch, "noted who was stopped on it", "status")
