import json
import operator
import shlex
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import click
from rich import box
from rich.console import Console
from rich.table import Column, Table

from e2e.bench import bodies, load, through
from e2e.bench.contenders import CLIENT_CORE, Running, Started, on_core
from e2e.harness import ControlPlane, install_crds
from e2e.harness.crds import standard_crds
from e2e.harness.gpus import MODELS
from e2e.harness.pki import write_certificate
from e2e.harness.server import SLICETOLL, shipped_kubeconfig

FLOOR, ALONE, ATTACHED = "floor", "slicetoll", "slicetoll + cluster"
OWN = (FLOOR, ALONE, ATTACHED)
SERVE = [*SLICETOLL, "serve", "--listen=127.0.0.1", "--port={port}", "--probe-port=0"]
SERVE += ["--tlscert={cert}", "--tlskey={key}"]
MIN_LEAD = {("CREATE", "Job"): 3.5, ("CREATE", "PyTorchJob"): 5.5, ("CREATE", "JobSet"): 8.5, ("UPDATE", "Job"): 3}
"""The CPU of the DAS webhook, given with --start or --url, over ours."""
MAX_RSS = {ALONE: 60, ATTACHED: 110}
MAX_READY = 2
MAX_TENFOLD = 1.25
"""The cost of a byte of the tenfold body, over that of the largest ordinary one."""

console = Console(width=140, markup=False, highlight=False)


@click.command()
@click.option(
    "--reviews",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder of CREATE AdmissionReviews (*.json). Default: a Job, a PyTorchJob and a JobSet made here.",
)
@click.option("--rounds", type=click.IntRange(1), default=25, show_default=True)
@click.option("--seconds", type=click.FloatRange(0.05), default=0.1, show_default=True, help="Per measurement.")
@click.option(
    "--url",
    "urls",
    multiple=True,
    metavar="URL[#PID]",
    help="Another webhook (PID gives CPU and RSS). A path may hold {group}, {version} and {kind}.",
)
@click.option(
    "--start",
    "commands",
    multiple=True,
    metavar="COMMAND",
    help="Another webhook, started afresh for each round on {port} with {cert} and {key}.",
)
@click.option("--cluster/--no-cluster", default=True, help="Also measure with a real API server, and GPU models.")
@click.option("--creates", type=click.IntRange(2), default=100, show_default=True, help="Through the API server.")
def main(reviews, rounds, seconds, urls, commands, cluster, creates):
    """Measure the server as shipped against a bare Starlette floor, in interleaved rounds.

    The targets for CPU are leads over the DAS webhook: give it with --start or --url.
    """
    ordinary = bodies.recorded(reviews) if reviews else bodies.generated()
    if not ordinary:
        raise click.UsageError(f"{reviews} holds no *.json file")
    job = next((body for body in ordinary if body.kind == "Job"), bodies.generated()[0])
    sent = [*ordinary, *bodies.children(job), *(body.update() for body in ordinary)]
    tenfold = bodies.tenfold()
    with ExitStack() as stack:
        pair = write_certificate(Path(stack.enter_context(TemporaryDirectory(prefix="slicetoll-bench-"))))
        own = {FLOOR: [sys.executable, "-m", "e2e.bench.floor", "{port}", "{cert}", "{key}"], ALONE: SERVE}
        if cluster:
            api = stack.enter_context(ControlPlane(bare=True)).cluster
            install_crds(api, *standard_crds())
            through.add_queues(api, [*ordinary, job, tenfold], stack)
            settings = pair[0].with_name("settings.yaml")
            settings.write_text(json.dumps({"gpus": {"models": MODELS}}))
            own[ATTACHED] = [*SERVE, f"--kubeconfig={shipped_kubeconfig(api)}", f"--config={settings}"]
        started = [stack.enter_context(Started(name, command, pair)) for name, command in own.items()]
        others = [
            Running(urlsplit(url).netloc, url.partition("#")[0], int(urlsplit(url).fragment or 0)) for url in urls
        ]
        for command in map(shlex.split, commands):
            others.append(stack.enter_context(Started(Path(command[0]).name, command, pair, afresh=True)))

        try:
            starts = {server.name: [server.time_start(ordinary[0]) for _ in range(3)] for server in started}
            results, rss = run_rounds([*started, *others], sent, rounds, seconds)
            show_costs(results, rss)
            show_footprint(starts, rss)
            large, _ = run_rounds(started[:2], [ordinary[-1], tenfold], rounds, seconds)
            show_scaling(large)
            if cluster:
                show_creates(through.create_latencies(api, ordinary, creates))
        except (load.Failed, RuntimeError) as error:  # the second: a server has exited
            raise click.ClickException("\n".join([str(error), *getattr(error, "__notes__", ())])) from None


def run_rounds(servers, sent, rounds, seconds):
    """Gives {body: {name: [Round]}}, and the most RSS seen as {body: {name: MiB}}."""
    results = {body: defaultdict(list) for body in sent}
    rss = {body: {} for body in sent}
    for number in range(rounds):
        click.echo(f"\rround {number + 1} of {rounds}", err=True, nl=number + 1 == rounds)
        for server in servers:
            server.begin_round()
        for body in sent:
            for server in servers[:: -1 if number % 2 else 1]:
                if body.kind == "Workload" and server.name not in OWN:
                    continue  # the DAS webhook has no route for it
                results[body][server.name].append(measure(server, body, seconds))
                if server.pid:
                    rss[body][server.name] = max(server.rss(), rss[body].get(server.name, 0))
    return results, rss


def measure(server, body, seconds):
    try:
        with on_core(CLIENT_CORE):
            result = load.measure(server.url(body.request["kind"]), body.data, seconds, server.cpu_time)
    except (load.Failed, OSError) as error:
        raise load.Failed(f"{server.name}, {body}: {error!r}") from None
    is_idle = (server.name, body.kind) == (ALONE, "Workload")  # it has no queue to count for, and no models
    if server.name in MAX_RSS and not result.patched and not is_idle:
        raise load.Failed(f"{server.name}, {body}: no patch, so no work to measure")
    return result


def times(rounds, others):
    """The median of the ratios within each short round: a shared machine's speed changes by the second."""
    return median(ours.cpu / theirs.cpu for ours, theirs in zip(rounds, others, strict=True))


def against(value, limit, meets=operator.le):
    return "" if limit is None else f"{limit:g}: {'met' if meets(value, limit) else 'MISSED'}"


def table(title, *headers, labels=1):
    columns = (Column(h, justify="left" if i < labels else "right") for i, h in enumerate(headers))
    return Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD)


def show_costs(results, rss):
    shown = table(
        f"Per request: TLS, keep-alive, one core, {load.CONNECTIONS} connections",
        *(
            "Body",
            "Server",
            "CPU µs",
            "x floor",
            "x slicetoll",
            "Target",
            "req/s",
            "p50 ms",
            "p99 ms",
            "RSS MiB",
        ),
        labels=2,
    )
    for body, by_server in results.items():
        for name, rounds in by_server.items():
            cpu = ["-"] * 4
            if rounds[0].cpu is not None:
                lead = times(rounds, by_server[ALONE])
                target = None if name in OWN else MIN_LEAD.get((body.request["operation"], body.kind))
                cpu = [
                    f"{median(each.cpu for each in rounds) * 1e6:,.0f}",
                    f"{times(rounds, by_server[FLOOR]):.2f}",
                    f"{lead:.2f}",
                    against(lead, target, operator.ge),
                ]
            rate = median(len(each.latencies) / each.seconds for each in rounds)
            latency = p50_p99([latency for each in rounds for latency in each.latencies])
            memory = f"{rss[body][name]:.0f}" if name in rss[body] else "-"
            shown.add_row(str(body) * (name == FLOOR), name, *cpu, f"{rate:,.0f}", *latency, memory)
        shown.add_section()
    console.print(shown)


def show_footprint(starts, rss):
    shown = table("Start-up and memory", "Server", "Ready s", "Target", "First review s", "Most RSS MiB", "Target")
    for name, runs in starts.items():
        ready, first = map(median, zip(*runs, strict=True))
        most = max(by_server[name] for by_server in rss.values())
        start_up = f"{ready:.2f}", against(ready, MAX_READY if name in MAX_RSS else None), f"{first:.2f}"
        shown.add_row(name, *start_up, f"{most:.1f}", against(most, MAX_RSS.get(name)))
    console.print(shown)


def show_scaling(results):
    small, large = results
    size = len(large.data) / len(small.data)
    shown = table(f"At {size:.1f} times the size", "Server", "CPU µs", "x CPU", "x CPU per byte", "Target")
    for name, rounds in results[large].items():
        ratio = times(rounds, results[small][name])
        verdict = against(ratio / size, MAX_TENFOLD if name == ALONE else None)
        cpu = median(each.cpu for each in rounds)
        shown.add_row(name, f"{cpu * 1e6:,.0f}", f"{ratio:.1f}", f"{ratio / size:.2f}", verdict)
    console.print(shown)


def show_creates(measured):
    headers = "Body", "Without: p50", "p99", "With: p50", "p99", "Added: median"
    shown = table("A create through the API server, in ms", *headers)
    for body, without, with_ in measured:
        added = median(slow - fast for fast, slow in zip(without, with_, strict=True))
        shown.add_row(str(body), *p50_p99(without), *p50_p99(with_), f"{added * 1000:.2f}")
    console.print(shown)


def p50_p99(seconds):
    cuts = quantiles(seconds, n=100, method="inclusive")
    return f"{cuts[49] * 1000:.2f}", f"{cuts[98] * 1000:.2f}"


main(prog_name="make bench")
