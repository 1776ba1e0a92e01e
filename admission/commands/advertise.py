"""`slicetoll advertise`"""

import asyncio
import signal
from contextlib import suppress
from pathlib import Path

import click

from admission import logs
from admission.commands.options import context_option, kubeconfig_option
from admission.errors import InputError
from admission.output.wording import printable
from admission.settings import config_option
from handlers import Context, Settings


@click.command()
@config_option
@kubeconfig_option
@context_option
@click.option("--once", is_flag=True, help="Visit every Node, print a line for each that has GPUs, and exit.")
@click.option("--dry-run", is_flag=True, help="Have the API server check each change, and store none.")
def command(settings: Settings, kubeconfig: Path | None, context: str | None, once: bool, dry_run: bool) -> None:
    """Keep the quota resource and the compute resources in GPU Nodes' status."""
    if once:
        raise SystemExit(asyncio.run(_once(settings, kubeconfig, context, dry_run)))
    logs.configure()
    with suppress(asyncio.CancelledError):
        asyncio.run(_forever(settings, kubeconfig, context, dry_run))


async def _once(settings: Settings, kubeconfig: Path | None, context: str | None, dry_run: bool) -> int:
    from admission.advertise.reconciler import Reconciler  # `slicetoll --help` imports every command
    from admission.cluster.client import ApiError, connect

    async with connect(kubeconfig, context) as api:
        try:
            reports = await Reconciler(api, Context(settings), dry_run).once()
        except ApiError as error:
            raise InputError(printable(f"cannot list Nodes and ResourceSlices: {error}")) from None
    for name, report in sorted(reports.items()):
        click.echo(printable(f"node/{name}: {report.summary}"), err=report.failed)
    if not reports:
        click.echo(f"No Node has a GPU that can be cut, by ResourceSlices of {settings.dra.driver} or NVIDIA's labels.")
    return int(any(report.failed for report in reports.values()))


async def _forever(settings: Settings, kubeconfig: Path | None, context: str | None, dry_run: bool) -> None:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGINT):  # before the slow imports
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    from admission.advertise.reconciler import Reconciler
    from admission.cluster.client import connect

    async with connect(kubeconfig, context) as api:
        await Reconciler(api, Context(settings), dry_run).forever()
