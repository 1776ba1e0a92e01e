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
@click.option("--once", is_flag=True, help="Visit every Node, say what was done, and exit.")
@click.option("--dry-run", is_flag=True, help="Have the API server check each change, and store none.")
def command(settings: Settings, kubeconfig: Path | None, context: str | None, once: bool, dry_run: bool) -> None:
    """Keep the labels that flavors need on Nodes, and GB and compute in their status.

    This is the part of the controller that writes to Nodes. With --once, it exits with 1 if a Node could not be read
    or written, and with 2 if the cluster could not be listed.
    """
    if once:
        raise SystemExit(asyncio.run(_once(settings, kubeconfig, context, dry_run)))
    logs.configure()
    with suppress(asyncio.CancelledError):
        asyncio.run(_forever(settings, kubeconfig, context, dry_run))


async def _once(settings: Settings, kubeconfig: Path | None, context: str | None, dry_run: bool) -> int:
    from admission.cluster.client import ApiError, connect
    from admission.controller import nodes, runner  # `slicetoll --help` imports every command

    async with connect(kubeconfig, context) as api:
        try:
            reports = await runner.once(api, [nodes.Nodes(Context(settings))], dry_run)
        except ApiError as error:
            raise InputError(printable(f"cannot list Nodes and ResourceSlices: {error}")) from None
    for name, report in sorted(reports.items()):
        click.echo(printable(f"{name}: {report.summary}"), err=report.failed)
    if not reports:
        click.echo(f"Nothing to do: no Node has GPUs to cut, by ResourceSlices of {settings.dra.driver} or by labels.")
    return int(any(report.failed for report in reports.values()))


async def _forever(settings: Settings, kubeconfig: Path | None, context: str | None, dry_run: bool) -> None:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGINT):  # before the slow imports
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    from admission.cluster.client import connect
    from admission.controller import nodes, runner

    async with connect(kubeconfig, context) as api:
        await runner.forever(api, [nodes.Nodes(Context(settings))], dry_run)
