"""The ClusterQueues against the cards: whether what they admit can be placed, where it was charged."""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from admission.desired.held import on_cards
from admission.diagnosis.checks.quota import PRINT
from admission.diagnosis.findings import CONTROLLER_MENDS, Finding, fault, ok, warning
from admission.diagnosis.target import Target, nested
from admission.inventory.capacity import WHOLE_GPUS_NEED
from admission.inventory.placement import left_out
from admission.inventory.queues import FlavorQuotas, Queue
from admission.inventory.teams import StoredQueue
from admission.output.wording import listed
from handlers.gpu.cards import GIB
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.kube.names import WHOLE_GPU

_SURELY_BYTES = 10**7
"""As GB, that would be over thirty thousand of the largest cards."""


def capacity(target: Target) -> Iterator[Finding]:
    if findings := [target.mending([queue], each) for queue in target.gpu_queues for each in _in_bytes(target, queue)]:
        yield from findings
    elif quotas := _own_quotas(target):
        yield from [*_excess(target, quotas)] or [ok("no flavor has more quota for slices than its cards hold")]


def _in_bytes(target: Target, queue: Queue) -> Iterator[Finding]:
    quota = target.settings.quota_resource
    for flavor in queue.flavors:
        if (amount := flavor.nominal.get(quota, 0)) >= _SURELY_BYTES:
            gb = amount // 10**9 if amount % 10**9 == 0 else max(1, round(amount / GIB))
            yield fault(
                f"ClusterQueue {queue.name} has {amount} GB in flavor {flavor.name}, so it admits everything",
                f"{quota} counts GB and takes no unit, so write {gb}:",
                snippet={"name": quota, "nominalQuota": gb},
            )


class _Given(NamedTuple):
    """The quota of one ClusterQueue or Cohort in one flavor."""

    queue: StoredQueue
    flavor: str
    amounts: Counter[str]


def _own_quotas(target: Target) -> list[_Given]:
    """Those that stand for this cluster's cards, less what is stranded on Nodes that are out of service."""
    elsewhere = {(queue.name, each.name) for queue in target.queues for each in queue.flavors if each.runs_elsewhere}
    # A Cohort's quota is of the same kind as that of the queues which borrow it.
    remote = {name for _, name in elsewhere} - {
        each.name for queue in target.queues for each in queue.flavors if not each.runs_elsewhere
    }
    found = []
    for queue in target.stored_queues if target.gpu_nodes else ():
        for flavor in queue.quotas:
            is_elsewhere = flavor in remote if queue.kind == "Cohort" else (queue.name, flavor) in elsewhere
            amounts = queue.nominal(flavor) - queue.stranded(flavor)
            if amounts[target.settings.quota_resource] and not is_elsewhere:
                found.append(_Given(queue, flavor, amounts))
    return found


def _excess(target: Target, quotas: list[_Given]) -> Iterator[Finding]:
    labels = {flavor.name: flavor.node_labels for flavor in target.inventory.flavors}
    nodes = {each.flavor: target.inventory.matching(labels.get(each.flavor, {})) for each in quotas}
    names = {flavor: frozenset(each.node.name for each in found if each.amounts) for flavor, found in nodes.items()}
    for its_nodes, flavor in {found: flavor for flavor, found in names.items() if found}.items():
        sharing = sorted(other for other, found in names.items() if found and found <= its_nodes)
        given = [each for each in quotas if each.flavor in sharing]
        quota = sum((each.amounts for each in given), Counter[str]())
        held = sum((each.amounts for each in target.inventory.serving(labels.get(flavor, {}))), Counter[str]())
        for ours in target.sharing.flavors:  # which may also count whole GPUs, and Nodes that are to come
            if ours.name in sharing:
                held |= on_cards(ours, target.context)
        resources = (target.settings.quota_resource, *COMPUTE_RESOURCES)
        over = [f"{r}: {quota[r]} of quota, and {held[r]} on usable cards" for r in resources if quota[r] > held[r]]
        if not over or not held:  # the check `flavors` has those with no Node at all
            continue
        summary = f"the quota in flavor {listed(sharing)} is more than its cards hold, so admitted jobs will wait"
        cohorts = [
            f"Cohort {each.queue.name} adds its own quota to its queues'"
            for each in given
            if each.queue.kind == "Cohort"
        ]
        is_followed = all(each.queue.is_followed for each in given)
        remedy = CONTROLLER_MENDS if is_followed else f"mend the Nodes or lower the quota; {PRINT}"
        yield fault(summary, remedy, [*over, *cohorts, *left_out(nodes[flavor])])


def groups(target: Target) -> Iterator[Finding]:
    if several := [queue for queue in target.gpu_queues if len(queue.groups) > 1]:
        findings = [target.mending([queue], each) for queue in several for each in _groups(target, queue)]
        yield from findings or [ok("the resource groups of each ClusterQueue lead to the same Nodes")]


def _groups(target: Target, queue: Queue) -> Iterator[Finding]:
    ours = target.quota_names | queue.counts | ({WHOLE_GPU} if target.settings.gpus.charge_whole else set())
    holding = [group for group in queue.groups if any(ours & flavor.nominal.keys() for flavor in group)]
    if len(holding) > 1:
        yield fault(
            f"ClusterQueue {queue.name} splits what a slice counts over several resource groups, so one Pod is"
            " admitted on several flavors",
            f"put all of these in one group; {PRINT}",
            [listed(sorted(ours & group[0].nominal.keys())) for group in holding],
        )
        return
    others = [flavor for group in queue.groups if group not in holding for flavor in group if flavor.usable]
    pairs = product(queue.flavors_with(target.quota_names), others)
    if conflicts := [f"{one.name} with {other.name}" for one, other in pairs if _conflict(target, one, other)]:
        yield fault(
            f"ClusterQueue {queue.name} can give one Pod flavors of different Nodes, so it is charged for one card"
            " and placed on another, or on none",
            "put its resources in one group, or take the nodeLabels off the flavors of the other groups",
            conflicts,
        )


def _conflict(target: Target, one: FlavorQuotas, other: FlavorQuotas) -> bool:
    if any(other.node_labels.get(key, value) != value for key, value in one.node_labels.items()):
        return True
    nodes = [each.node for each in target.gpu_nodes if each.node.has_labels(one.node_labels)]
    return bool(nodes) and not any(node.has_labels(other.node_labels) for node in nodes)


def whole_gpus(target: Target) -> Iterator[Finding]:
    nodes = [each for each in target.inventory.nodes if each.counts]
    queues = [q.name for q in target.queues if any(not each.runs_elsewhere for each in q.flavors_with({WHOLE_GPU}))]
    if any(each.withholds_whole for each in nodes):
        is_admitted = queues and not any(each.whole for each in nodes)
        effect = (
            f"the jobs that {listed(queues)} admit for it stay Pending" if is_admitted else "only slices can be had"
        )
        report = fault if is_admitted else warning
        yield report(f"this cluster cannot serve {WHOLE_GPU} through DRA, so {effect}", WHOLE_GPUS_NEED)
    elif queues and any(each.has_both_ways for each in nodes) and not target.settings.gpus.charge_whole:
        yield warning(
            f"cards that can be had whole and in slices count twice in the quota of {listed(queues)}",
            "install what `slicetoll queues --settings` prints, which has:",
            snippet=nested("gpus.chargeWhole", True),
        )
