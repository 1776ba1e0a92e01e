"""`slicetoll controller`"""

import asyncio
import signal
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from admission import logs
from admission.commands.manifests import dns_name
from admission.commands.options import (
    context_option,
    installed_config_option,
    kubeconfig_option,
    namespace_option,
)
from admission.output.wording import printable


@click.command()
@installed_config_option
@kubeconfig_option
@context_option
@click.option("--once", is_flag=True, help="Make one pass, print a line for each object, and exit.")
@click.option("--dry-run", is_flag=True, help="Have the API server check each change, and store none.")
@click.option(
    "--advertise/--no-advertise",
    default=None,
    help="Keep the quota resource in Nodes' status. Default: on DAS, unless a device plugin offers it.",
)
@namespace_option
@click.option("--server", metavar="NAME", callback=dns_name, help="The webhook's Deployment, in --namespace.")
@click.option("--revision", envvar="SLICETOLL_REVISION", default="", help="Rest while --server has another one.")
@click.option("--registration", metavar="NAME", callback=dns_name, help="The MutatingWebhookConfiguration to keep.")
@click.option("--kueue-namespace", metavar="NAME", callback=dns_name, help="For --registration. Default: --namespace.")
@click.option("--listen", default="0.0.0.0", show_default=True, metavar="ADDRESS", help="For --probe-port.")
@click.option("--probe-port", type=click.IntRange(1, 65535), metavar="PORT", help="For probes and /metrics.")
def command(once: bool, **flags: Any) -> None:
    """Keep what slicetoll writes in step with the cluster and the settings."""
    if once:
        raise SystemExit(asyncio.run(_once(**flags)))
    logs.configure()
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(_forever(**flags))
    finally:
        logs.drain()  # so that an error is the last line


async def _once(config: Path | None, kubeconfig: Path | None, context: str | None, **flags: Any) -> int:
    from admission.controller.run import Controller, Options  # `slicetoll --help` imports every command
    from admission.session import open_session

    async with open_session(config, kubeconfig, context) as session:
        for note in session.notes:
            click.echo(printable(note), err=True)
        reports = await Controller(session.reader.api, session.context, Options(**flags)).once()
    for subject, report in sorted(reports.items()):
        click.echo(printable(f"{subject}: {report.summary}"), err=report.failed)
    if not reports:
        click.echo("There is nothing to keep in step.")
    return int(any(report.failed for report in reports.values()))


async def _forever(config: Path | None, kubeconfig: Path | None, context: str | None, **flags: Any) -> None:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGINT):  # before the slow imports
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    from admission.controller.run import Controller, Options
    from admission.session import open_session

    async with open_session(config, kubeconfig, context) as session:
        await Controller(session.reader.api, session.context, Options(**flags)).forever()
