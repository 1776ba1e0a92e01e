"""`slicetoll usage`"""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import click

from admission.commands.options import FILE, cluster_options, namespace_option, print_answer
from admission.usage.history.period import period_of


@click.command()
@namespace_option
@click.option("--all-namespaces", "-A", is_flag=True, help="Every team.")
@click.option("--cards", is_flag=True, help="Draw each Node's cards: what is held, by whom, and what still fits.")
@click.option("--node", "nodes", multiple=True, metavar="NAME", help="Draw this Node's cards. It can be repeated.")
@click.option("--since", metavar="LENGTH", help="Show what was used and wasted in the last 90m, 12h, 7d or 4w.")
@click.option("--prometheus", metavar="URL", help="For --since. It must scrape Kueue, and for waste dcgm-exporter.")
@click.option("--token-file", **FILE, help="A bearer token for --prometheus.")
@click.option("--ca-file", **FILE, help="The CA of --prometheus.")
@click.option(
    "--output", "-o", type=click.Choice(["table", "json", "csv"]), default="table", help="csv is only for --since."
)
@cluster_options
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
    **cluster: Any,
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
    from admission.usage import run  # `slicetoll --help` imports every command

    team = "" if all_namespaces else namespace or ""
    if since is not None or prometheus is not None or token_file or ca_file or output == "csv":
        if since is None or prometheus is None or cards or nodes:
            raise click.UsageError("for the past, give --since and --prometheus, and neither --cards nor --node")
        period, server = period_of(since, datetime.now(UTC)), (prometheus, token_file, ca_file)
        print_answer(lambda listing: run.history(listing, server, period, team, output), **cluster)
    elif cards or nodes:
        print_answer(lambda listing: run.cards(listing, team, nodes, output), **cluster)
    else:
        print_answer(lambda listing: run.teams(listing, namespace, all_namespaces, output), **cluster)
