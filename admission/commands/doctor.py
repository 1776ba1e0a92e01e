"""`slicetoll doctor`"""

import asyncio
from pathlib import Path
from typing import Any

import click

from admission.commands.options import cluster_options
from admission.settings import load_settings_file


@click.command()
@cluster_options
@click.option("--namespace", "-n", default="default", show_default=True, help="For dry runs; Kueue must manage it.")
@click.option(
    "--worker",
    "workers",
    type=click.Path(path_type=Path, readable=False),
    multiple=True,
    metavar="KUBECONFIG",
    help="A MultiKueue worker to compare with this cluster. Repeatable.",
)
def command(config: Path | None, namespace: str, workers: tuple[Path, ...], **cluster: Any) -> None:
    """Check a live cluster, and say how to mend what is wrong.

    It only reads and makes dry runs. Exits with 1 on a fault or a check that could not be made, and with 2 if
    the cluster cannot be reached.

    It cannot see whether the allocator really cuts a slice, whether Kueue was restarted after its Configuration was
    edited, or whether the scheduler has DRAPrioritizedList on. It does not compare a
    job's number of Pods with its Workload's. Of a --worker it checks only the registration and the set-up.
    """
    from admission.doctor.report import is_healthy, lines  # `slicetoll --help` imports every command
    from admission.doctor.run import run_checks

    settings = load_settings_file(config) if config else None
    report = asyncio.run(run_checks(settings, namespace or "default", workers, **cluster))
    click.echo("\n".join(lines(report)))
    raise SystemExit(0 if is_healthy(report) else 1)
