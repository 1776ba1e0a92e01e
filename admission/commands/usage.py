"""`slicetoll usage`"""

import asyncio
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
@click.option("--output", "-o", type=click.Choice(["table", "json"]), default="table", help="Default: table.")
@installed_config_option
@kubeconfig_option
@context_option
def command(
    namespace: str | None,
    all_namespaces: bool,
    cards: bool,
    nodes: tuple[str, ...],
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
    """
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
