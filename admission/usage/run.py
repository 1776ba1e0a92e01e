"""Each form of `slicetoll usage`: what it reads, and its answer in the format `output`."""

import asyncio
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from admission.cluster.client import FROM_WATCH_CACHE
from admission.errors import InputError
from admission.inventory import sources
from admission.inventory.pods import UNPLACED_PODS, UNQUEUED_PODS
from admission.inventory.room import use_of
from admission.observe.listing import Listing
from admission.output.terminal import Answer, as_json
from admission.usage.cards import view
from admission.usage.history.formats import as_csv, as_tables
from admission.usage.history.period import Period
from admission.usage.history.prometheus import connect
from admission.usage.history.run import read_history
from admission.usage.picture import picture
from admission.usage.report import usage_by_team
from admission.usage.table import as_table
from handlers.kube.quoting import quoted


async def teams(listing: Listing, namespace: str | None, is_for_all: bool, output: str) -> Answer:
    namespace = "" if is_for_all else namespace or listing.reader.api.namespace
    await asyncio.gather(
        listing.add(sources.LOCAL_QUEUES, sources.CLUSTER_QUEUES, namespace=namespace),
        listing.add(sources.WORKLOADS, namespace=namespace, query=FROM_WATCH_CACHE),  # etcd takes three times as long
        listing.add(sources.PODS, namespace=namespace, query=UNQUEUED_PODS),
        listing.add(sources.UNPLACED, namespace=namespace, query=UNPLACED_PODS),
    )
    await listing.add_own_queues()
    if any(pod and pod.has_claims for pod in listing.snapshot().known(sources.PODS).values()):
        await listing.add(*sources.FOR_INVENTORY, sources.RESOURCE_CLAIMS, namespace=namespace)
    if not (found := usage_by_team(listing.snapshot())):
        here = f"namespace {namespace} has no LocalQueue; -A shows every team"
        listing.notes.append(here if namespace else "there is no LocalQueue; `slicetoll queues` prints some")
    if output == "json":
        return as_json({"teams": found})
    return as_table(found) if found else ""


async def cards(listing: Listing, namespace: str, names: Collection[str], output: str) -> Answer:
    """The Nodes with GPUs; if they are given, only those of `names`, and those on which `namespace` holds a slice."""
    snapshot = await listing.add_holdings(namespace or listing.reader.api.namespace)
    if absent := {*names} - {each.node.name for each in snapshot.cards.nodes if each.has_gpus}:
        raise InputError(f"there is no Node {quoted(min(absent))} with GPUs")
    nodes = (each for each in snapshot.cards.nodes if not names or each.node.name in names)
    uses = use_of(nodes, snapshot.holdings)
    if not snapshot.has_all_holdings:  # so a place that looks free may be another team's
        uses = [use._replace(cards=[replace(card, is_known=False) for card in use.cards]) for use in uses]
        uses = [use for use in uses if use.held]
    found = [node for node in map(view, uses) if not namespace or any(each.team == namespace for each in node.slices)]
    if not found:
        listing.notes.append(f"namespace {namespace} holds no slice" if namespace else "no Node has GPUs")
    if output == "json":
        return as_json({"nodes": found})
    return picture(found, in_full=bool(names)) if found else ""


async def history(
    listing: Listing, server: tuple[str, Path | None, Path | None], period: Period, namespace: str, output: str
) -> Answer:
    """`server` has the address of Prometheus, and the files with its token and its CA."""
    async with connect(*server) as prometheus:
        found = await read_history(listing, prometheus, period, namespace)
    if output == "json":
        return as_json(found)
    return as_csv(found) if output == "csv" else as_tables(found)
