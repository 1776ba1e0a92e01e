"""`slicetoll explain`"""

import asyncio
from pathlib import Path

import click

from admission.commands.options import context_option, installed_config_option, kubeconfig_option, namespace_option
from admission.output.terminal import answer
from admission.output.wording import printable


@click.command()
@click.argument("target", nargs=-1, metavar="KIND/NAME")
@namespace_option
@installed_config_option
@kubeconfig_option
@context_option
def command(
    target: tuple[str, ...], namespace: str | None, config: Path | None, kubeconfig: Path | None, context: str | None
) -> None:
    """Say why a workload is not running, and what to do.

    KIND is any kind, named as for kubectl: job/train, sts/server, pod/train-x7k2p. It only reads, and works with
    the rights to read one namespace.
    """
    kind, _, name = "/".join(target).partition("/")
    if not kind or not name or "/" in name:
        raise click.UsageError("name one workload with its kind, as in: explain job/train")
    from admission.explain.run import find_family  # `slicetoll --help` imports every command
    from admission.explain.story import explain
    from admission.observe.listing import open_listing

    async def run() -> None:
        async with open_listing(config, kubeconfig, context) as listing:
            family = await find_family(listing, kind, name, namespace or listing.reader.api.namespace)
            answer("".join(f"{printable(line)}\n" for line in explain(family)), listing.remarks)

    asyncio.run(run())
