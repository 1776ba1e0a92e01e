"""`slicetoll usage`"""

import asyncio
from datetime import UTC, datetime
from pathlib import Path

import click

from admission.commands.options import context_option, installed_config_option, kubeconfig_option, namespace_option
from admission.output.terminal import answer
from admission.usage.picture import picture
from admission.usage.table import as_json, as_table


@click.command()
@namespace_option
@click.option("--all-namespaces", "-A", is_flag=True, help="Every team.")
@click.option("--cards", is_flag=True, help="Draw each Node's cards: what is held, by whom, and what still fits.")
@click.option("--node", "nodes", multiple=True, metavar="NAME", help="Draw this Node's cards. It can be repeated.")
@click.option("--since", metavar="LENGTH", help="Show what was used and wasted in the last 90m, 12h, 7d or 4w.")
@click.option("--prometheus", metavar="URL", help="For --since. It must scrape Kueue, and for waste dcgm-exporter.")
@click.option("--token-file", type=click.Path(path_type=Path), metavar="FILE", help="A bearer token for --prometheus.")
@click.option("--ca-file", type=click.Path(path_type=Path), metavar="FILE", help="The CA of --prometheus.")
@click.option(
    "--output", "-o", type=click.Choice(["table", "json", "csv"]), default="table", help="csv is only for --since."
)
@installed_config_option
@kubeconfig_option
@context_option
def command(
    namespace: str | None,
    all_namespaces: bool,
    cards: bool,
    nodes: tuple[str, ...],
    since: str | None,
    prometheus: str | None,
    token_file: Path | None,
    ca_file: Path | None,
    output: str,
    config: Path | None,
    kubeconfig: Path | None,
    context: str | None,
) -> None:
    """Show who holds how much of the GPU quota, and who waits.

    MIN, MAX and LEND are in GB. WAITING counts the workloads that lack quota, or a Node for a Pod. Lines below
    name the slices held outside every queue, and on Nodes that are out of service.

    It needs to list LocalQueues, and for --cards Nodes, Pods and the allocator's objects. A note names any other right
    that it lacks, and what it may not read is ? or null. With --cards, -n picks the Nodes on which that team holds a
    slice, and more than eight Nodes get a line each.

    \b
    The JSON has these fields:
      teams[]          namespace, flavors, waiting {workloads, gb},
                       outsideQueues {pods, gb, compute}
        flavors[]      clusterQueue, flavor, shared, min, max, lend, stranded,
                       gb and compute {used, quota, borrowed}
      nodes[]          name, model, state, remarks, fits, cards, onUnknownCards
        cards[]        name, places, slices, fits, cause, heldFor
          slices[]     profile, gb, places, team, kind, name
    With --since, it has start, end and these:
      teams[]          team, model, gbHours, borrowedGbHours, cardHours
      gaps[]           start, end
      waste[]          namespace, workload, profile, hours, idleHours,
                       idleGbHours, peakMib, fits, oversizeGbHours
    """
    if since is not None or prometheus is not None or token_file or ca_file or output == "csv":
        if since is None or prometheus is None or cards or nodes:
            raise click.UsageError("for the past, give --since and --prometheus, and neither --cards nor --node")
        team = "" if all_namespaces else namespace or ""
        asyncio.run(_history(since, (prometheus, token_file, ca_file), (config, kubeconfig, context), team, output))
        return
    from admission.observe.listing import open_listing  # `slicetoll --help` imports every command
    from admission.usage.run import read_cards, read_usage

    async def run() -> None:
        async with open_listing(config, kubeconfig, context) as listing:
            scope = "" if all_namespaces else namespace or listing.reader.api.namespace
            teams = await read_usage(listing, scope)
            if not teams:
                here = f"namespace {scope} has no LocalQueue; -A shows every team"
                listing.notes.append(here if scope else "there is no LocalQueue; `slicetoll queues` prints some")
            answer(as_json(teams=teams) if output == "json" else as_table(teams) if teams else "", listing.remarks)

    async def draw() -> None:
        async with open_listing(config, kubeconfig, context) as listing:
            team = "" if all_namespaces else namespace or ""
            if not (found := await read_cards(listing, team, nodes)):
                listing.notes.append(f"namespace {team} holds no slice" if team else "no Node has GPUs")
            drawn = picture(found, in_full=bool(nodes)) if found else ""
            answer(as_json(nodes=found) if output == "json" else drawn, listing.remarks)

    asyncio.run(draw() if cards or nodes else run())


async def _history(
    since: str,
    server: tuple[str, Path | None, Path | None],
    cluster: tuple[Path | None, Path | None, str | None],
    namespace: str,
    output: str,
) -> None:
    from admission.observe.listing import open_listing
    from admission.usage.history import formats
    from admission.usage.history.period import period_of
    from admission.usage.history.prometheus import connect
    from admission.usage.history.run import read_history

    period = period_of(since, datetime.now(UTC))
    async with connect(*server) as prometheus, open_listing(*cluster) as listing:
        history = await read_history(listing, prometheus, period, namespace)
        if output == "table":
            answer(formats.as_tables(history), listing.remarks)
        else:
            answer(formats.as_json(history) if output == "json" else formats.as_csv(history), listing.remarks)
