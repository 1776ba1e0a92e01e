"""How long does it take to choose whom to stop, on a large cluster that is full? It needs no API server."""

import gc
import random
from time import process_time

import click

from admission.desired.room.choice import choose
from admission.desired.room.waiters import without_a_place
from tests.support.scene import Scene

LAYOUTS = [
    ["3g.40gb 0", "2g.20gb 4", "1g.10gb 6"],
    ["1g.10gb 0", "1g.10gb 1", "2g.20gb 2", "3g.40gb 4"],
    ["4g.40gb 0", "1g.10gb 5"],
    ["7g.80gb 0"],
    ["3g.40gb 4"],
]
WAITERS = {
    "a whole card, by preempting": (["7g.80gb"], 1),
    "a whole card, by moving": (["7g.80gb"], 0),
    "a gang of 32 whole cards": (["7g.80gb"] * 32, 1),
    "four slices of 4g.40gb, or a fallback": (["4g.40gb|3g.40gb*4"], 1),
}


@click.command(help=__doc__)
@click.option("--nodes", default=500, show_default=True)
@click.option("--cards", default=8, show_default=True, help="In each Node.")
def main(nodes, cards):
    draw, scene = random.Random(1), Scene(nodes, cards)
    places = [f"n{n} gpu-{c} {each}" for n in range(nodes) for c in range(cards) for each in draw.choice(LAYOUTS)]
    for number, place in enumerate(places):
        scene.job(f"j{number}", place, is_movable=draw.random() < 0.5, minutes=draw.randint(1, 600))
    for number, (pods, priority) in enumerate(WAITERS.values()):
        scene.job(f"w{number}", *pods, priority=priority)
    snapshot = scene.snapshot()
    gc.freeze()  # a controller keeps no manifests, so the collector should not spend time on these
    waiters = {each.key[1]: each for each in without_a_place(snapshot)}
    began = process_time()
    click.echo(
        f"{len(snapshot.holdings)} jobs on {nodes * cards} cards; who holds what: {process_time() - began:.2f} s"
    )
    for number, name in enumerate(WAITERS):
        began = process_time()
        holds = choose(snapshot, waiters[f"w{number}"])
        click.echo(f"{name}: {process_time() - began:.2f} s, {len(holds[0].victims) if holds else 'no'} stopped")


if __name__ == "__main__":
    main()
