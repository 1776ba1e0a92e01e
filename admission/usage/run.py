"""The parts of the Snapshot that each form of `slicetoll usage` needs."""

import asyncio
from collections.abc import Collection
from dataclasses import replace

from admission.cluster.client import FROM_WATCH_CACHE
from admission.errors import InputError
from admission.inventory.pods import UNPLACED_PODS, UNQUEUED_PODS
from admission.inventory.room import use_of
from admission.inventory.sources import (
    CLUSTER_QUEUES,
    FOR_INVENTORY,
    LOCAL_QUEUES,
    PODS,
    RESOURCE_CLAIMS,
    UNPLACED,
    WORKLOADS,
)
from admission.observe.listing import Listing
from admission.usage.cards import NodeView, view
from admission.usage.report import TeamUsage, usage_by_team
from handlers.kube.quoting import quoted


async def read_usage(listing: Listing, namespace: str) -> list[TeamUsage]:
    """Of every namespace, if `namespace` is empty."""
    await asyncio.gather(
        listing.add(LOCAL_QUEUES, CLUSTER_QUEUES, namespace=namespace),
        listing.add(WORKLOADS, namespace=namespace, query=FROM_WATCH_CACHE),  # from etcd it takes three times as long
        listing.add(PODS, namespace=namespace, query=UNQUEUED_PODS),
        listing.add(UNPLACED, namespace=namespace, query=UNPLACED_PODS),
    )
    await listing.add_own_queues()
    if any(pod and pod.has_claims for pod in listing.snapshot().known(PODS).values()):
        await listing.add(*FOR_INVENTORY, RESOURCE_CLAIMS, namespace=namespace)
    return usage_by_team(listing.snapshot())


async def read_cards(listing: Listing, namespace: str, names: Collection[str]) -> list[NodeView]:
    """The Nodes with GPUs; if they are given, only those of `names`, and those on which `namespace` holds a slice."""
    snapshot = await listing.add_holdings(namespace or listing.reader.api.namespace)
    if absent := {*names} - {each.node.name for each in snapshot.cards.nodes if each.has_gpus}:
        raise InputError(f"there is no Node {quoted(min(absent))} with GPUs")
    nodes = (each for each in snapshot.cards.nodes if not names or each.node.name in names)
    uses = use_of(nodes, snapshot.holdings)
    if not snapshot.has_all_holdings:  # so a place that looks free may be another team's
        uses = [use._replace(cards=[replace(card, is_known=False) for card in use.cards]) for use in uses]
        uses = [use for use in uses if use.held]
    found = map(view, uses)
    return [node for node in found if not namespace or any(each.team == namespace for each in node.slices)]
