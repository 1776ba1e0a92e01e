"""`slicetoll queues`"""

import asyncio
import re
from fractions import Fraction
from pathlib import Path

import click

from admission.commands.options import context_option, installed_config_option, kubeconfig_option
from admission.output.terminal import answer
from handlers.kube.quoting import quoted

_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


def _name(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if not _NAME.fullmatch(name):
        raise click.BadParameter(f"{quoted(name)} is not a name of up to 63 lower-case letters, digits and hyphens")
    return name


def _shares(context: click.Context, option: click.Parameter, teams: tuple[str, ...]) -> dict[str, Fraction]:
    from admission.inventory.teams import parse_share  # `slicetoll --help` imports every command

    shares: dict[str, Fraction] = {}
    for team in teams:
        name, has_share, share = team.partition("=")
        if _name(context, option, name) in shares:
            raise click.BadParameter(f"{name} is given twice")
        if not (parsed := parse_share(share if has_share else "1")):
            raise click.BadParameter(f"the share {quoted(share)} is not a number above 0, as in --team {name}=2")
        shares[name] = parsed
    return shares


@click.command()
@click.option(
    "--team",
    "shares",
    multiple=True,
    callback=_shares,
    metavar="NAMESPACE[=SHARE]",
    help="A team and its share of the cluster, which is 1 if left out. Repeat it for each team.",
)
@click.option(
    "--follow", is_flag=True, help="Leave the flavors and quotas to the controller, which keeps them current."
)
@click.option("--settings", "print_settings", is_flag=True, help="Print the settings for this cluster instead.")
@click.option("--queue", default="gpu", show_default=True, callback=_name, metavar="NAME", help="Of each LocalQueue.")
@click.option("--cohort", default="slicetoll", show_default=True, callback=_name, metavar="NAME", help="Of the cohort.")
@installed_config_option
@kubeconfig_option
@context_option
def command(
    shares: dict[str, Fraction],
    follow: bool,
    print_settings: bool,
    queue: str,
    cohort: str,
    config: Path | None,
    kubeconfig: Path | None,
    context: str | None,
) -> None:
    """Print Kueue's flavors and queues to fit the cluster's GPUs.

    It only reads, and needs to list Nodes and, on DRA, ResourceSlices. To create them:

    \b
      slicetoll queues --follow --team vision=2 --team speech=1 | kubectl apply -f -
    """
    if not shares and not print_settings:
        raise click.UsageError("name each team's namespace and share, as in --team vision=2 --team speech=1")
    from admission.quota import queues  # `slicetoll --help` imports every command
    from admission.session import open_session

    async def run() -> None:
        async with open_session(config, kubeconfig, context) as session:
            if print_settings:
                printed = await queues.print_settings(session)
            else:
                printed = await queues.print_queues(session, shares, queue, cohort, follow)
            answer(printed, session.remarks)

    asyncio.run(run())
