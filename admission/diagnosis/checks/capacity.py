"""The ClusterQueues against the cards: whether what they admit can be placed, where it was charged.

A queue that has a share is compared with what the controller would write. Only hand-written quota is judged by itself.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from admission.desired.advice import WHOLE_GPUS_NEED
from admission.desired.held import on_cards
from admission.desired.loads import capacity_of
from admission.desired.queues import allotments
from admission.desired.sharing import has_cards, sharing
from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.diagnosis.obstacles import left_out
from admission.diagnosis.remedies import CONTROLLER_MENDS
from admission.diagnosis.views import gpu_nodes
from admission.errors import InputError
from admission.inventory.flavors import StoredFlavor
from admission.inventory.queues import Groups, StoredQueue
from admission.inventory.snapshot import Snapshot
from admission.output.wording import listed
from handlers.gpu.cards import GIB
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.kube.names import WHOLE_GPU

_SURELY_BYTES = 10**7
"""As GB, that would be over thirty thousand of the largest cards."""


def capacity(snapshot: Snapshot) -> Iterator[Finding]:
    quotas = _own_quotas(snapshot)
    in_bytes = [each for queue in _by_hand(snapshot) for each in _in_bytes(snapshot, queue)]
    findings = [*(in_bytes or _excess(snapshot, quotas)), *_out_of_step(snapshot)]
    yield from findings
    if quotas and not findings:
        yield ok("no flavor has more quota for slices than its cards hold")


def _by_hand(snapshot: Snapshot) -> list[StoredQueue]:
    return [queue for queue in snapshot.gpu_queues if not queue.is_followed]


def _out_of_step(snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.followed or not has_cards(snapshot):
        return
    shared = sharing(snapshot)
    try:
        wanted = allotments(shared, snapshot.context, is_settled=shared.is_settled(snapshot.now))
    except InputError as error:
        yield fault(f"the controller writes no quota, since {error}", "take out some caps, or some GPU models")
        return
    for name, allotment in wanted.items():
        queue = snapshot.queues[name]
        has, due = (_in_brief(snapshot, groups) for groups in (queue.groups, allotment.quotas))
        differing = (key for key in sorted(has.keys() | due.keys()) if has.get(key) != due.get(key))
        details = [f"{key}: {has.get(key, 'none')}, where {due.get(key, 'none')} is due" for key in differing]
        if queue.groups and (details or len(queue.groups) > 1):  # the check `quota` has one with no quota at all
            cause = f"the quota of ClusterQueue {name} is not what the Nodes and the shares give"
            yield fault(cause, CONTROLLER_MENDS, details[:8]).about(queue.subject)


def _in_brief(snapshot: Snapshot, groups: Groups) -> dict[str, int | str]:
    """CPU and memory are lent back and forth as jobs come and go, so only the four quotas are compared in amount."""
    exact = (snapshot.settings.quota_resource, *COMPUTE_RESOURCES)
    return {
        f"{name} in {flavor}": quota.nominal if name in exact else "some"
        for group in groups
        for flavor, quotas in group
        for name, quota in quotas.items()
        if any(each.nominal for each in quotas.values())  # a flavor that is on its way out comes and goes too
    }


def _in_bytes(snapshot: Snapshot, queue: StoredQueue) -> Iterator[Finding]:
    quota = snapshot.settings.quota_resource
    for flavor in queue.quotas:
        if (amount := queue.nominal(flavor)[quota]) >= _SURELY_BYTES:
            gb = amount // 10**9 if amount % 10**9 == 0 else max(1, round(amount / GIB))
            yield fault(
                f"ClusterQueue {queue.name} has {amount} GB in flavor {flavor}, so it admits everything",
                f"{quota} counts GB and takes no unit, so write {gb}:",
                snippet={"name": quota, "nominalQuota": gb},
            ).about(queue.subject)


class _Given(NamedTuple):
    """The quota of one ClusterQueue or Cohort in one flavor."""

    queue: StoredQueue
    flavor: str
    amounts: Counter[str]


def _own_quotas(snapshot: Snapshot) -> list[_Given]:
    """The quotas that stand for this cluster's cards, less what is stranded on Nodes that are out of service."""
    used = [(queue, flavor) for queue in snapshot.queues.values() for flavor in queue.quotas]
    # A Cohort's quota is of the same kind as that of the queues which borrow it.
    remote = {flavor for _, flavor in used} - {flavor for queue, flavor in used if not queue.runs_elsewhere(flavor)}
    found = []
    for queue in snapshot.queues_and_cohorts if gpu_nodes(snapshot) else ():
        for flavor in queue.quotas:
            is_elsewhere = flavor in remote if queue.kind == "Cohort" else queue.runs_elsewhere(flavor)
            amounts = queue.nominal(flavor) - queue.stranded(flavor)
            if amounts[snapshot.settings.quota_resource] and not is_elsewhere:
                found.append(_Given(queue, flavor, amounts))
    return found


def _excess(snapshot: Snapshot, quotas: list[_Given]) -> Iterator[Finding]:
    """Flavors may share Nodes. So each set of Nodes is compared with the quota of every flavor that lies within it."""
    labels = {flavor.name: flavor.node_labels for flavor in snapshot.inventory.flavors}
    nodes = {each.flavor: snapshot.inventory.matching(labels.get(each.flavor, {})) for each in quotas}
    names = {flavor: frozenset(each.node.name for each in found if each.amounts) for flavor, found in nodes.items()}
    for its_nodes, flavor in {found: flavor for flavor, found in names.items() if found}.items():
        alike = sorted(other for other, found in names.items() if found and found <= its_nodes)
        given = [each for each in quotas if each.flavor in alike]
        quota = sum((each.amounts for each in given), Counter[str]())
        held = sum((each.amounts for each in snapshot.inventory.serving(labels.get(flavor, {}))), Counter[str]())
        for ours in capacity_of(snapshot).flavors:  # which may also count whole GPUs, and Nodes that are to come
            if ours.name in alike:
                held |= on_cards(ours, snapshot.context)
        resources = (snapshot.settings.quota_resource, *COMPUTE_RESOURCES)
        over = [f"{r}: {quota[r]} of quota, and {held[r]} on usable cards" for r in resources if quota[r] > held[r]]
        # The check `flavors` has those with no Node at all.
        if not over or not held or all(each.queue.is_followed for each in given):
            continue
        summary = f"the quota in flavor {listed(alike)} is more than its cards hold, so admitted jobs will wait"
        over += [f"Cohort {q.name} adds its own quota to its queues'" for q, _, _ in given if q.kind == "Cohort"]
        by_hand = listed(each.queue.subject for each in given if not each.queue.is_followed)
        finding = fault(summary, f"mend the Nodes, or lower the quota of {by_hand}", over + left_out(nodes[flavor]))
        yield finding.about(*(f"resourceflavor/{name}" for name in alike))


def groups(snapshot: Snapshot) -> Iterator[Finding]:
    if several := [queue for queue in _by_hand(snapshot) if len(queue.groups) > 1]:
        findings = [each.about(queue.subject) for queue in several for each in _groups(snapshot, queue)]
        yield from findings or [ok("the resource groups of each ClusterQueue lead to the same Nodes")]


def _groups(snapshot: Snapshot, queue: StoredQueue) -> Iterator[Finding]:
    ours = snapshot.quota_names | queue.counts | ({WHOLE_GPU} if snapshot.settings.gpus.charge_whole else set())
    holding = [group for group in queue.groups if any(ours & quotas.keys() for _, quotas in group)]
    if len(holding) > 1:
        yield fault(
            f"ClusterQueue {queue.name} splits what a slice counts over several resource groups, so one Pod is"
            " admitted on several flavors",
            "put all of these in one group",
            [listed(sorted(ours & group[0][1].keys())) for group in holding],
        )
        return
    others = [name for group in queue.groups if group not in holding for name, _ in group if queue.usable(name)]
    pairs = product(map(snapshot.flavor, queue.flavors_with(snapshot.quota_names)), map(snapshot.flavor, others))
    if conflicts := [f"{one.name} with {other.name}" for one, other in pairs if _conflict(snapshot, one, other)]:
        yield fault(
            f"ClusterQueue {queue.name} can give one Pod flavors of different Nodes, so it is charged for one card"
            " and placed on another, or on none",
            "put its resources in one group, or take the nodeLabels off the flavors of the other groups",
            conflicts,
        )


def _conflict(snapshot: Snapshot, one: StoredFlavor, other: StoredFlavor) -> bool:
    if any(other.node_labels.get(key, value) != value for key, value in one.node_labels.items()):
        return True
    nodes = [each.node for each in gpu_nodes(snapshot) if each.node.has_labels(one.node_labels)]
    return bool(nodes) and not any(node.has_labels(other.node_labels) for node in nodes)


def whole_gpus(snapshot: Snapshot) -> Iterator[Finding]:
    nodes = [each for each in snapshot.inventory.nodes if each.counts]
    queues = [q.name for q in snapshot.queues.values() if not all(map(q.runs_elsewhere, q.flavors_with({WHOLE_GPU})))]
    if any(each.withholds_whole for each in nodes):
        cause = f"this cluster cannot serve {WHOLE_GPU} through DRA"
        if queues and not any(each.whole for each in nodes):
            yield fault(f"{cause}, so the jobs that {listed(queues)} admit for it stay Pending", WHOLE_GPUS_NEED)
        else:
            yield warning(f"{cause}, so only slices can be had", WHOLE_GPUS_NEED)
    elif queues and any(each.has_both_ways for each in nodes) and not snapshot.settings.gpus.charge_whole:
        yield warning(
            f"cards that can be had whole and in slices count twice in the quota of {listed(queues)}",
            WHOLE_GPUS_NEED,
        )
