"""Take off the top what the queues hold whose quota is not shared out.

Their flavors may have any name and select any Nodes. Each one's quota comes out of our flavors that have such Nodes,
in order, and the flavors with the least choice go first.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from math import ceil

from admission.desired.flavors import Flavor
from admission.inventory.flavors import StoredFlavor
from admission.inventory.node_capacity import offer
from admission.inventory.queues import StoredQueue
from handlers import Context
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.kube.names import WHOLE_GPU
from handlers.kube.quotas import Quota


def take_off(
    flavors: Sequence[Flavor],
    queues: Iterable[StoredQueue],
    stored_flavors: Iterable[StoredFlavor],
    context: Context,
) -> tuple[list[Flavor], dict[str, int]]:
    """The flavors with `held` filled in, and the GB of each queue that holds anything of them."""
    flavors = [replace(flavor, held=Counter(), cut=flavor.cut.copy()) for flavor in flavors]
    node_labels = {flavor.name: flavor.node_labels for flavor in stored_flavors}

    def ours_under(name: str) -> list[Flavor]:
        if (same := [flavor for flavor in flavors if flavor.name == name]) or name not in node_labels:
            return same
        return [f for f in flavors if any(node_labels[name].items() <= labels.items() for labels in f.nodes)]

    entries = [
        (name, queue, quotas)
        for queue in queues
        for name, quotas in queue.quotas.items()
        if not queue.runs_elsewhere(name)
    ]
    under = {name: ours_under(name) for name in {entry[0] for entry in entries}}
    holders: dict[str, int] = {}
    for name, queue, quotas in sorted(entries, key=lambda e: (len(under[e[0]]), e[0], e[1].subject)):
        if taken := _hold(under[name], quotas, context):
            holders[queue.subject] = holders.get(queue.subject, 0) + taken[context.settings.quota_resource]
    for flavor in flavors:
        _hold_cut_slices(flavor, context)
    return flavors, holders


def _hold(flavors: list[Flavor], quotas: Mapping[str, Quota], context: Context) -> Counter[str]:
    gb, taken = context.settings.quota_resource, Counter[str]()
    totals = [on_cards(flavor, context) + flavor.allocatable for flavor in flavors]
    left = Counter({name: quota.nominal for name, quota in quotas.items()})
    everything = sum(totals, Counter[str]())
    # As much CPU or memory as the Nodes have, or more, is a way to write "no limit", and would leave the teams none.
    named = {name for name in quotas if name in (gb, *COMPUTE_RESOURCES, WHOLE_GPU) or left[name] < everything[name]}
    for flavor, total in zip(flavors, totals, strict=True):
        free = total - flavor.held
        part = Counter({name: min(left[name], free[name]) for name in named})
        if gb not in quotas and flavor.has_both_ways:
            part[gb] = part[WHOLE_GPU] * flavor.per_card[gb]
        cards = Fraction(part[gb], total[gb] or 1)
        for name in total.keys() - named - {gb, WHOLE_GPU}:  # what it does not limit goes with its cards
            part[name] = min(ceil(total[name] * cards), free[name])
        flavor.held += part
        left -= part
        taken += part
    return taken


def on_cards(flavor: Flavor, context: Context) -> Counter[str]:
    """The four quotas of all its cards, with the slices that are cut already."""
    return sum((offer(p.gb, p.compute, context, count) for p, count in flavor.cut.items()), flavor.on_demand)


def _hold_cut_slices(flavor: Flavor, context: Context) -> None:
    """What the cards that are cut on demand cannot cover takes whole slices, the smallest first."""
    short = Counter({name: flavor.held[name] - flavor.on_demand[name] for name in on_cards(flavor, context)})
    for profile in sorted(flavor.cut, key=lambda profile: (profile.gb, profile.name)):
        each = offer(profile.gb, profile.compute, context)
        count = min(flavor.cut[profile], max(0, *(ceil(short[name] / amount) for name, amount in each.items())))
        flavor.cut[profile] -= count
        short.subtract(offer(profile.gb, profile.compute, context, count))
