"""How long does a Pod wait from submitting to starting? Needs Kueue's program in SLICETOLL_E2E_KUEUE.

Pods for one slice of a random profile arrive at random at H100s, on DRA, under the real Kueue and kube-scheduler. Each
set-up gets the same Pods: slicetoll, slicetoll with `pack`, the same with room made while half the jobs are movable or
have a higher priority, and Kueue alone with the same four quotas.
"""

import signal
from functools import partial
from itertools import product
from multiprocessing import Pool
from statistics import mean

import click
from rich import box
from rich.console import Console
from rich.table import Table

from e2e.bench import packing, stalls, waits
from e2e.harness.gpus import H100

CARDS, WHOLE_CARD = 16, "7g.80gb"
MOST_LEFT, MOST_ADDED = 0.5, 0.1
"""The aims of `pack`: the share of a whole card's wait on Nodes of one card, and job lengths added to any wait."""

_positive = partial(click.option, type=click.IntRange(1), show_default=True)
_several = partial(click.option, multiple=True, show_default=True)


@click.command(help=__doc__)
@_several("--setup", "setups", type=click.Choice(waits.SETUPS), default=[*waits.SETUPS])
@_several("--cards-per-node", "shapes", type=click.Choice([1, 2, 4, 8]), default=[1, 2, 8])
@_several("--load", "loads", type=click.IntRange(1, 95), default=[60, 80], help="Per cent of the cards' GB.")
@_positive("--seeds", default=3)
@_positive("--lengths", default=4, help="For how many mean job lengths Pods arrive.")
@click.option("--scheduler-cost", is_flag=True, help="Instead, measure what `pack` costs the scheduler.")
@_positive("--nodes", default=500, help="For --scheduler-cost, with each --cards-per-node.")
@_positive("--pods", default=500, help="For --scheduler-cost.")
@click.option("--several-slices", is_flag=True, help="Instead, measure what such a Pod makes an unrelated one wait.")
@_positive("--tight-nodes", default=1, help="For --several-slices: how many Nodes have almost enough room.")
@click.option("--kueue", envvar="SLICETOLL_E2E_KUEUE", type=click.Path(exists=True, dir_okay=False, resolve_path=True))
def main(setups, shapes, loads, seeds, lengths, scheduler_cost, nodes, pods, several_slices, tight_nodes, kueue):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was started is stopped
    console = Console(width=140, markup=False, highlight=False)
    if scheduler_cost:
        console.print(cost_table(shapes, nodes, pods))
        return
    if several_slices:
        console.print(stalls_table(tight_nodes))
        return
    if not kueue:
        raise click.UsageError("name Kueue's program in SLICETOLL_E2E_KUEUE, and its CRDs in SLICETOLL_E2E_CRDS")
    cells = [waits.Cell(CARDS, *each) for each in product(shapes, loads, range(1, seeds + 1))]
    with Pool(len(setups)) as pool:  # one can use the CPU while another settles
        runs = {s: pool.apply_async(waits.measure, (s, cells, lengths, kueue, partial(_report, s))) for s in setups}
        pool.close()
        pool.join()
    results = {setup: run.get() for setup, run in runs.items() if run.successful()}
    groups = [*product(shapes, loads)]
    console.print(waits_table(results, groups))
    for line in aims(results, groups) if {"slicetoll", "pack"} <= results.keys() else ():
        console.print(line)
    for run in runs.values():
        run.get()  # a set-up that failed says why, but only once the others' results are out


def _report(setup, text):
    click.echo(f"{setup}, {text}", err=True)


def mean_wait(result, group, profile, seed=None):
    """NaN if no such Pod was sent."""
    found = [
        wait
        for request, wait in result.waits.items()
        if (request.cell.cards_per_node, request.cell.load) == group
        if request.profile == profile and seed in (None, request.cell.seed)
    ]
    return mean(found or [float("nan")])


def _table(title, *headers):
    return Table(*headers, title=title, title_justify="left", box=box.SIMPLE_HEAD)


def waits_table(results, groups):
    headers = "Nodes x cards", "Load", "Set-up", *H100.profiles, f"{WHOLE_CARD} by seed", "Stops a job", "Work lost"
    table = _table("The mean wait from submitting to starting, in mean job lengths", *headers)
    for (cards, load), (setup, result) in product(groups, results.items()):
        means = (f"{mean_wait(result, (cards, load), profile):.2f}" for profile in H100.profiles)
        seeds = sorted({request.cell.seed for request in result.waits})
        by_seed = " ".join(f"{mean_wait(result, (cards, load), WHOLE_CARD, seed):.2f}" for seed in seeds)
        table.add_row(
            f"{CARDS // cards} x {cards}", f"{load}%", setup, *means, by_seed, *_losses(result, (cards, load))
        )
    return table


def _losses(result, group):
    """The work is in GB and ticks, as a share of all that was asked for."""
    requests = [each for each in result.waits if (each.cell.cards_per_node, each.cell.load) == group]
    stops = [(H100.profiles[each.profile].width, ticks) for each in requests for ticks in result.stops.get(each, ())]
    asked = sum(H100.profiles[each.profile].width * each.lasts for each in requests)
    return f"{len(stops) / len(requests):.2f}", f"{sum(width * ticks for width, ticks in stops) / asked:.1%}"


def aims(results, groups):
    def both(group, profile):
        return [mean_wait(results[setup], group, profile) for setup in ("slicetoll", "pack")]

    for cards, load in (group for group in groups if group[0] == 1):
        spread, packed = both((cards, load), WHOLE_CARD)
        verdict = "met" if packed <= spread * MOST_LEFT else "MISSED"
        aim = f"pack halves the wait of {WHOLE_CARD} on Nodes of one card at {load}%"
        yield f"{aim}: {verdict} ({spread:.2f} to {packed:.2f})"
    pairs = [both(*each) for each in product(groups, H100.profiles)]
    added = max([0, *(packed - spread for spread, packed in pairs if packed > spread)])
    yield f"pack adds at most {MOST_ADDED} to any wait: {'met' if added <= MOST_ADDED else 'MISSED'} ({added:.2f})"


def cost_table(shapes, nodes, pods):
    headers = "Nodes x cards", "Set-up", "A Pod with a slice", "A later Pod without", "Nodes used"
    table = _table(f"The scheduler's CPU time for each of {pods} Pods", *headers)
    for cards, setup in product(shapes, ("slicetoll", "pack")):
        if pods >= 7 * cards * nodes:
            raise click.UsageError(f"{pods} slices and one to warm up do not fit on {nodes} Nodes of {cards}")
        cost = packing.measure(setup, nodes, cards, pods)
        _report(setup, f"{nodes} x {cards}: {cost}")
        table.add_row(
            f"{nodes} x {cards}", setup, f"{cost.slice_ms:.1f} ms", f"{cost.plain_ms:.1f} ms", str(cost.nodes_used)
        )
    return table


def stalls_table(nodes):
    headers = "A Pod of", "By default", "Placed", "The scheduler's CPU time", "An unrelated Pod waits"
    table = _table(f"Pods of several slices, with {nodes} x {stalls.CARDS} cards", *headers)
    for case, is_allowed, stall in stalls.measure(nodes):
        _report(case.title, stall)
        verdicts = "allowed" if is_allowed else "refused", "yes" if stall.is_placed else "no"
        table.add_row(case.title, *verdicts, f"{stall.scheduler_seconds:.2f} s", f"{stall.wait_seconds:.2f} s")
    return table


if __name__ == "__main__":
    main(prog_name="make bench-placement")
