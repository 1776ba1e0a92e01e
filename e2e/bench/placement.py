"""How many of the Pods that Kueue admits does kube-scheduler place? Needs Kueue's program in SLICETOLL_E2E_KUEUE.

Three teams in one cohort share eight A100s and eight H100s, four to a Node, on the DRA back end. Each round they send
Pods for one slice of a random profile, more than the cards can hold, so the queues stay full. When nothing moves any
more, the admitted and the placed Pods are counted. A Pod ends one to four rounds after it was placed.
"""

import random
import time
from collections import Counter
from contextlib import ExitStack
from typing import NamedTuple

import click
from rich import box
from rich.console import Console
from rich.table import Table

from e2e.harness import ControlPlane, eventually, run_slicetoll
from e2e.harness.gpus import A100, H100, MODELS, gpu_nodes, gpu_queue
from e2e.harness.kueue import QUOTA, run_kueue
from tests.support.gpu_nodes import DRIVER
from tests.support.workloads import make, template

NODES, CARDS_PER_NODE = 2, 4
TEAMS = {"vision": 4, "speech": 2, "search": 2}
"""The cards of each model that each team has quota for."""
PROFILES = [profile for model in (A100, H100) for profile in model.profiles]
AIM = 0.95


class Setup(NamedTuple):
    title: str
    fits: bool = True
    """Whether slicetoll knows the models, and the queues cover compute."""
    orders_cards: bool = False
    spare_cards: int = 0


SETUPS = {
    "gb": Setup("GB alone", fits=False),
    "all": Setup("models and all four quotas"),
    "order": Setup("  and claims that prefer cards in one order", orders_cards=True),
    "spare": Setup("  or one card in eight kept out of the quotas", spare_cards=1),
}


class Request(NamedTuple):
    name: str
    team: str
    profile: str
    rounds: int


@click.command(help=__doc__)
@click.option("--requests", type=click.IntRange(1), default=300, show_default=True)
@click.option("--rounds", type=click.IntRange(1), default=10, show_default=True)
@click.option("--seed", type=int, default=1, show_default=True)
@click.option("--quiet", type=click.FloatRange(0.5), default=4, show_default=True, help="Seconds that end a round.")
@click.option("--setup", "setups", type=click.Choice(SETUPS), multiple=True, help="Default: each in turn.")
@click.option(
    "--kueue",
    envvar="SLICETOLL_E2E_KUEUE",
    required=True,
    type=click.Path(exists=True, dir_okay=False, resolve_path=True),
)
def main(requests, rounds, seed, quiet, setups, kueue):
    draw = random.Random(seed)
    sent = [
        Request(f"pod-{n}", draw.choice([*TEAMS]), draw.choice(PROFILES), draw.randint(1, 4)) for n in range(requests)
    ]
    headers = "Setup", "Admitted", "Placed", "Share", f"Aim: {AIM:.0%}", "Placed at once", "GB in use"
    shown = Table(*headers, title="Pods, summed over the rounds", title_justify="left", box=box.SIMPLE_HEAD)
    all_gb = rounds * NODES * CARDS_PER_NODE * (A100.gb + H100.gb)
    batches = [sent[index::rounds] for index in range(rounds)]
    with (
        ControlPlane() as plane,
        run_kueue(plane.cluster, kueue),
        gpu_nodes(plane.cluster, nodes=NODES, cards=CARDS_PER_NODE),
    ):
        results = {setup: measure(plane.cluster, setup, batches, quiet) for setup in map(SETUPS.get, setups or SETUPS)}
    for setup, n in results.items():
        share = n["placed"] / n["admitted"]
        verdict = ("met" if share >= AIM else "MISSED") if setup.fits else ""
        shares = f"{share:.1%}", verdict, f"{n['new and placed'] / n['new']:.1%}", f"{n['gb'] / all_gb:.0%}"
        shown.add_row(setup.title, str(n["admitted"]), str(n["placed"]), *shares)
    Console(width=140, markup=False, highlight=False).print(shown)


def measure(cluster, setup, batches, quiet):
    settings = {"backend": "dra", "dra": {"priceUserTemplates": setup.orders_cards}}
    settings["gpus"] = {"models": MODELS if setup.fits else {}}
    with ExitStack() as stack:
        stack.enter_context(run_slicetoll(cluster, settings))
        stack.callback(eventually, lambda: not cluster.list("ClusterQueue") + cluster.list("ResourceClaim"), 300, 1)
        for index, (team, cards) in enumerate(TEAMS.items()):
            cluster.ensure_namespace(team)
            quotas = {model: model.quota(cards - setup.spare_cards * (index == 0)) for model in (A100, H100)}
            quotas = quotas if setup.fits else {model: {QUOTA: quota[QUOTA]} for model, quota in quotas.items()}
            stack.enter_context(gpu_queue(cluster, team, quotas, cohortName="all"))
            for profile in set(PROFILES) if setup.orders_cards else ():
                cluster.apply(ordering_template(profile), team)
        return run_rounds(cluster, setup, batches, quiet)


def run_rounds(cluster, setup, batches, quiet):
    requests, pods, ends, seen, counts = {}, {}, {}, set(), Counter()
    for number, batch in enumerate(batches):
        for request in batch:
            requests[request.name] = request
            pods[request.name] = cluster.create(pod_for(request, setup), request.team)
        admitted, placed = settled(cluster, len(pods), quiet)
        click.echo(f"{setup.title.strip()}, round {number + 1}: {len(placed)} of {len(admitted)} placed", err=True)
        gb = sum(int(requests[name].profile.removesuffix("gb").partition(".")[2]) for name in placed)
        counts.update(admitted=len(admitted), placed=len(placed), gb=gb, new=len(admitted - seen))
        counts["new and placed"] += len(placed - seen)
        seen |= admitted
        for name in sorted(placed):
            if ends.setdefault(name, number + requests[name].rounds - 1) == number:
                cluster.delete(pods.pop(name), gracePeriodSeconds=0)
    for pod in reversed(pods.values()):
        cluster.delete(pod, gracePeriodSeconds=0)
    return counts


def settled(cluster, count, quiet):
    """The names of the admitted and of the placed Pods, once Kueue and the scheduler have both had their say."""
    last, since = None, 0

    def look():
        nonlocal last, since
        pods = cluster.list("Pod")
        admitted = {pod["metadata"]["name"]: pod for pod in pods if not pod["spec"].get("schedulingGates")}
        placed = {name for name, pod in admitted.items() if pod["spec"].get("nodeName")}
        tried = all(name in placed or "cannot allocate" in str(pod["status"]) for name, pod in admitted.items())
        claims = sum("allocation" in claim.get("status", {}) for claim in cluster.list("ResourceClaim"))
        statuses = [queue["status"] for queue in cluster.list("ClusterQueue")]
        reserving, pending = (
            sum(s.get(key, 0) for s in statuses) for key in ("reservingWorkloads", "pendingWorkloads")
        )
        agreed = (len(pods), reserving + pending, reserving, claims) == (count, count, len(admitted), len(placed))
        if (now := (set(admitted), placed)) != last or not (tried and agreed):
            last, since = now, time.monotonic()
        return time.monotonic() - since > quiet and now

    return eventually(look, timeout=300, interval=1)


def pod_for(request, setup):
    if not setup.orders_cards:
        return make("Pod", template(request.profile), name=request.name)
    pod = template(None, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": request.profile}])
    pod["spec"]["containers"][0]["resources"]["claims"] = [{"name": "gpu"}]
    return make("Pod", pod, name=request.name)


def ordering_template(profile):
    """A selector cannot see a slice's place on its card. It can see the card, and so fill some before others."""

    def alternative(digits):
        device = f"device.attributes['{DRIVER}']"
        tests = f"{device}.profile == '{profile}'", f"{device}.parentUUID.matches('^GPU-[{digits}]')"
        return {
            "name": digits,
            "deviceClassName": "mig.nvidia.com",
            "selectors": [{"cel": {"expression": t}} for t in tests],
        }

    request = {"name": "mig", "firstAvailable": [alternative(f"{n:x}{n + 1:x}") for n in range(0, 16, 2)]}
    return {
        "apiVersion": "resource.k8s.io/v1",
        "kind": "ResourceClaimTemplate",
        "metadata": {"name": profile},
        "spec": {"spec": {"devices": {"requests": [request]}}},
    }


if __name__ == "__main__":
    main(prog_name="make bench-placement")
