"""`slicetoll controller`"""

import asyncio
import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from admission import logs
from admission.commands.manifests import dns_name
from admission.commands.options import cluster_options, namespace_option
from admission.errors import InputError
from admission.output.wording import printable
from admission.settings import SettingsFile, load_settings_file

if TYPE_CHECKING:
    from admission.controller.run import Controller


@click.command()
@cluster_options
@click.option("--once", is_flag=True, help="Make one pass, print a line for each object, and exit.")
@click.option("--dry-run", is_flag=True, help="Have the API server check each change, and store none.")
@click.option(
    "--advertise/--no-advertise",
    default=None,
    help="Keep the quota resource in Nodes' status. Default: where it is needed, and no device plugin offers it.",
)
@namespace_option
@click.option("--server", metavar="NAME", callback=dns_name, help="The webhook's Deployment, in --namespace.")
@click.option(
    "--revision",
    envvar="SLICETOLL_REVISION",
    show_envvar=True,
    default="",
    help="Rest while --server has another one.",
)
@click.option("--registration", metavar="NAME", callback=dns_name, help="The MutatingWebhookConfiguration to keep.")
@click.option("--kueue-namespace", metavar="NAME", callback=dns_name, help="For --registration. Default: --namespace.")
@click.option("--listen", default="0.0.0.0", show_default=True, metavar="ADDRESS", help="For --probe-port.")
@click.option("--probe-port", type=click.IntRange(1, 65535), metavar="PORT", help="For probes and /metrics.")
def command(once: bool, **flags: Any) -> None:
    """Keep what slicetoll writes in step with the cluster and the settings.

    Every install runs it. To see what it would do now, give --once --dry-run. With --once, it exits with 1 if an
    object could not be brought in step, and with 2 if the cluster could not be listed.

    It reports on ClusterQueues and flavors by Events in the namespace default: QuotaChanged, and the warnings
    BadAnnotation, EditUndone, UnknownModel, UnknownProfile, NoCards, TooLarge and QuotaNotWritten. A Workload gets the
    Events Stranded and Requeued, and where room is made, MakingRoom, Moved and Preempted. --namespace must be one in
    which no tenant can write, since it has the holds on cards.
    """
    if once:
        raise SystemExit(asyncio.run(_once(**flags)))
    logs.configure()
    try:
        with suppress(asyncio.CancelledError):
            asyncio.run(_forever(**flags))
    finally:
        logs.drain()  # so that an error is the last line


@asynccontextmanager
async def _connected(
    config: Path | None, kubeconfig: Path | None, context: str | None, **flags: Any
) -> AsyncIterator["Controller"]:
    from admission.cluster.client import ApiError, connect  # `slicetoll --help` imports every command
    from admission.controller.run import Controller, Options
    from admission.observe.listing import open_listing

    if config and flags["registration"]:  # an install's own, which finds out what the file leaves open
        file = load_settings_file(config)
        async with connect(kubeconfig, context) as api:
            try:
                yield Controller(api, file, Options(**flags), finds=True)
            except ApiError as error:
                raise InputError(printable(f"cannot read the cluster: {error}")) from None
        return
    async with open_listing(config, kubeconfig, context) as listing:
        if listing.notes:  # a command that only reads may go by the defaults then
            raise InputError("the installed settings cannot be read, or are not valid; name a file with --config")
        yield Controller(listing.reader.api, SettingsFile(listing.settings, {}), Options(**flags), finds=False)


async def _once(**flags: Any) -> int:
    async with _connected(**flags) as controller:
        reports = await controller.once()
    for subject, report in sorted(reports.items()):
        click.echo(printable(f"{subject}: {report.summary}"), err=report.failed)
    if not reports:
        click.echo("There is nothing to keep in step.")
    return int(any(report.failed for report in reports.values()))


async def _forever(**flags: Any) -> None:
    task = asyncio.current_task()
    assert task
    for number in (signal.SIGTERM, signal.SIGINT):  # before the slow imports
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    async with _connected(**flags) as controller:
        await controller.forever()
