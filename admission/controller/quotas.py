"""Keep `spec.resourceGroups` of each ClusterQueue that has a share, and the flavors that they name.

Flavors come first, since Kueue stops a queue that names a missing one. Then come the queues that only lose, so that
no card is promised twice in between. To name the cause of a change, a few words on each Node and queue are remembered.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from time import monotonic

from admission.cluster.client import path
from admission.controller.pools import SteadyPools
from admission.controller.reconciler import Pass, Report
from admission.desired.flavors import Flavor, capacity, settings_notes
from admission.desired.queues import flavor_spec, resource_groups
from admission.desired.sharing import Sharing, sharing
from admission.errors import InputError
from admission.inventory.capacity import Inventory, Memo, take_inventory
from admission.inventory.sources import COHORTS, DEVICE_CLASSES, FLAVOR_SPECS, NODES, QUEUES, RESOURCE_SLICES
from admission.inventory.teams import CAPS, StoredQueue, read_groups, read_queue
from admission.output.wording import listed
from handlers import Context
from handlers.kube.unstructured import Json, mapping

_NO_CARDS = "keeps its quota, since no Node has GPUs that can be cut into slices"
_EMPTY_SPEC: Json = {"nodeLabels": {}, "nodeTaints": [], "tolerations": []}
"""All of a flavor that is ours. Empty ones are sent too, or what another manager has set would stay."""


class Quotas:
    name = "quotas"
    sources = (NODES, RESOURCE_SLICES, DEVICE_CLASSES, QUEUES, COHORTS, FLAVOR_SPECS)

    def __init__(self, context: Context, can_wait: bool = True) -> None:
        self._context, self._can_wait = context, can_wait
        self._pools = SteadyPools(context.settings.dra.driver)
        self._memo: Memo = {}
        self._facts: Mapping[str, str] | None = None
        """As they were when every queue was last written."""

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        context, nodes = self._context, cluster.items(NODES).values()
        parts = self._pools.parts([node.name for node in nodes], cluster.items(RESOURCE_SLICES).values(), monotonic())
        queues = {queue.name: queue for queue in cluster.items(QUEUES).values() if queue.share is not None}
        if not queues:
            self._facts = None
            return {}
        if self._can_wait and self._pools.is_too_early:
            return {"clusterqueue/*": Report("a pool of ResourceSlices is half published", outdated=True)}
        serves_whole = any(cluster.items(DEVICE_CLASSES).values())
        inventory = take_inventory(nodes, parts, context, datetime.now(UTC), serves_whole, self._memo)
        if not any(each.amounts for each in inventory.nodes):
            return {queue.subject: await _warn(cluster, queue, "NoCards", _NO_CARDS) for queue in queues.values()}
        found = capacity(inventory, context)
        labels = {name: mapping(spec, "nodeLabels") for (_, name), spec in cluster.items(FLAVOR_SPECS).items()}
        stored = [*cluster.items(QUEUES).values(), *cluster.items(COHORTS).values()]
        shared = sharing(found.flavors, stored, labels, context)
        reports = {
            queues[name].subject: await _warn(cluster, queues[name], "BadAnnotation", f"keeps its quota, since {fault}")
            for name, fault in shared.faults.items()
        }
        if not shared.teams:
            return reports
        facts = _facts(inventory, shared, context)
        cause = "; ".join([_cause(self._facts, facts), *settings_notes(found, context)])
        reports |= await self._write(cluster, shared, [queues[name] for name in shared.teams], cause)
        if not any(report.outdated for report in reports.values()):
            self._facts = facts
        return reports

    async def _write(self, cluster: Pass, shared: Sharing, queues: list[StoredQueue], cause: str) -> dict[str, Report]:
        try:
            wanted = resource_groups(shared.flavors, shared.teams, self._context)
        except InputError as error:
            return {q.subject: await _warn(cluster, q, "TooLarge", f"keeps its quota, since {error}") for q in queues}
        reports = {}
        for flavor in shared.flavors:
            if report := await _write_flavor(cluster, flavor, queues[0].api_version):
                reports[f"resourceflavor/{flavor.name}"] = report
                if report.failed and ("", flavor.name) not in cluster.items(FLAVOR_SPECS):
                    return reports
        known = {profile for flavor in shared.flavors if flavor.card for profile in flavor.card.profiles}
        for queue in sorted(queues, key=lambda queue: (_gains(queue, wanted[queue.name]), queue.name)):
            if known and (unknown := sorted(profile.name for profile in shared.teams[queue.name].caps.keys() - known)):
                await _warn(cluster, queue, "UnknownProfile", f"{CAPS} has {listed(unknown)}, which no usable card has")
            reports[queue.subject] = report = await self._write_queue(cluster, queue, wanted[queue.name], cause)
            if report.outdated:  # its share may have changed, and with it everyone's quota
                break
        return reports

    async def _write_queue(self, cluster: Pass, queue: StoredQueue, groups: list[Json], cause: str) -> Report:
        resource = self._context.settings.quota_resource
        had = {name: quotas[resource].nominal for name, quotas in queue.quotas.items() if resource in quotas}
        if (wanted := read_groups(groups)) == queue.groups:
            return Report("has " + (listed((f"{gb} GB of {name}" for name, gb in had.items() if gb), 8) or "no GB"))
        # The watch ignores the counters in a queue's status, so it has no resourceVersion that a write could rest on.
        place = path(queue.api_version, QUEUES.plural, "", queue.name)
        if not (now := await cluster.api.get(place)) or read_queue(now) != queue:
            return Report("has just changed", failed=True, outdated=True)
        metadata = {key: now["metadata"][key] for key in ("name", "uid", "resourceVersion")}
        obj = {"apiVersion": queue.api_version, "kind": queue.kind, "metadata": metadata}
        has = {name: quotas[resource].nominal for group in wanted for name, quotas in group}
        steps = [(name, had.get(name, 0), has.get(name, 0)) for name in sorted(had | has)]
        changes = [f"{name} from {old} to {new} GB" for name, old, new in steps if old != new]
        summary = f"set {listed(changes, 8) or 'its quota, with the same GB'}: {cause}"
        report = await cluster.apply(place, obj | {"spec": {"resourceGroups": groups}}, summary)
        if not report.failed:
            await cluster.event(_reference(queue), "QuotaChanged", summary)
        elif not report.outdated:
            await _warn(cluster, queue, "QuotaNotWritten", report.summary)
        return report


async def _write_flavor(cluster: Pass, flavor: Flavor, api_version: str) -> Report | None:
    """None if it is in step."""
    stored, spec = cluster.items(FLAVOR_SPECS).get(("", flavor.name)), _EMPTY_SPEC | flavor_spec(flavor)
    if stored is not None and all(stored.get(key, empty) == spec[key] for key, empty in _EMPTY_SPEC.items()):
        return None
    obj = {"apiVersion": api_version, "kind": FLAVOR_SPECS.kind, "metadata": {"name": flavor.name}, "spec": spec}
    summary = "created" if stored is None else "set its Nodes' labels and taints"
    return await cluster.apply(path(api_version, FLAVOR_SPECS.plural, "", flavor.name), obj, summary)


def _gains(queue: StoredQueue, groups: list[Json]) -> bool:
    had = {(flavor, name): quota.nominal for flavor, quotas in queue.quotas.items() for name, quota in quotas.items()}
    flavors = (flavor for group in read_groups(groups) for flavor in group)
    return any(q.nominal > had.get((flavor, name), 0) for flavor, quotas in flavors for name, q in quotas.items())


def _facts(inventory: Inventory, shared: Sharing, context: Context) -> dict[str, str]:
    facts = {subject: f"holds {gb} GB of its own" for subject, gb in shared.holders.items()}
    for name, team in shared.teams.items():
        caps = "".join(f", {profile.name}={count}" for profile, count in sorted(team.caps.items()))
        facts[f"clusterqueue/{name}"] = f"has the share {float(team.share):g} and " + (
            f"the caps{caps[1:]}" if caps else "no caps"
        )
    for each in inventory.nodes:
        gb, taints = each.amounts[context.settings.quota_resource], listed(map(str, sorted(each.node.taints)))
        has = f"has {f'{gb} GB' if gb else 'no slices'}" + f" and the taint {taints}" * bool(each.node.taints)
        facts[f"node/{each.node.name}"] = has if each.counts else f"is left out, since {each.cause}"
    return facts


def _cause(before: Mapping[str, str] | None, now: Mapping[str, str]) -> str:
    if before is None:
        changed = [f"{subject} {fact}" for subject, fact in now.items() if fact.startswith(("is left out", "holds"))]
    else:
        changed = [
            f"{each} {now.get(each, 'is gone')}" for each in {**now, **before} if before.get(each) != now.get(each)
        ]
    return listed(changed, 6) or "its quota was not what the Nodes and the shares give"


def _reference(queue: StoredQueue) -> Json:
    return {"apiVersion": queue.api_version, "kind": queue.kind, "name": queue.name, "uid": queue.uid}


async def _warn(cluster: Pass, queue: StoredQueue, reason: str, note: str) -> Report:
    await cluster.event(_reference(queue), reason, note, warning=True)
    return Report(note, failed=True)
