"""`slicetoll doctor`"""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from admission.commands.options import context_option, installed_config_option, kubeconfig_option
from admission.settings import SettingsFile, load_settings_file

if TYPE_CHECKING:
    from admission.diagnosis.findings import Findings


@click.command()
@installed_config_option
@kubeconfig_option
@context_option
@click.option("--namespace", "-n", default="default", show_default=True, help="For dry runs; Kueue must manage it.")
@click.option(
    "--worker",
    "workers",
    type=click.Path(path_type=Path, readable=False),
    multiple=True,
    metavar="KUBECONFIG",
    help="A MultiKueue worker to compare with this cluster. Repeatable.",
)
def command(
    config: Path | None, kubeconfig: Path | None, context: str | None, namespace: str, workers: tuple[Path, ...]
) -> None:
    """Check a live cluster, and say how to mend what is wrong.

    It only reads and makes dry runs. Exits with 1 on a fault or a check that could not be made, and with 2 if
    the cluster cannot be reached.

    It cannot see whether the allocator really cuts a slice, whether Kueue was restarted after its Configuration was
    edited, or whether the scheduler has DRAPrioritizedList on. It does not compare a
    job's number of Pods with its Workload's. Of a --worker it checks only the registration and the set-up.
    """
    from admission.doctor.report import is_healthy, lines  # `slicetoll --help` imports every command

    settings = load_settings_file(config) if config else None
    report = asyncio.run(_run(settings, kubeconfig, context, namespace or "default", workers))
    click.echo("\n".join(lines(report)))
    raise SystemExit(0 if is_healthy(report) else 1)


async def _run(
    settings: SettingsFile | None,
    kubeconfig: Path | None,
    context: str | None,
    namespace: str,
    workers: tuple[Path, ...],
) -> "Findings":
    from admission.cluster.client import connect  # `slicetoll --help` imports every command
    from admission.doctor.run import run_checks

    async with connect(kubeconfig, context) as api, AsyncExitStack() as stack:
        worker_apis = {str(file): await stack.enter_async_context(connect(file)) for file in workers}
        return await run_checks(api, settings, namespace, worker_apis)
