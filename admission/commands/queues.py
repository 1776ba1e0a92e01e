"""`slicetoll queues`"""

import re
from collections.abc import Callable
from typing import Any

import click
from click.decorators import FC

from admission.commands.options import cluster_options, print_answer
from admission.errors import InputError
from handlers.kube.quoting import quoted

_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


def _name(_context: click.Context, _option: click.Parameter, name: str) -> str:
    if not _NAME.fullmatch(name):
        raise click.BadParameter(f"{quoted(name)} is not a name of up to 63 lower-case letters, digits and hyphens")
    return name


def _by_team(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    values: dict[str, str] = {}
    for each in given:
        name, has_value, value = each.partition("=")
        if _name(context, option, name) in values:
            raise click.BadParameter(f"{name} is given twice")
        if not value.strip() and (has_value or option.name != "shares"):
            raise click.BadParameter(f"{name} has no value, as in {name}=2")
        values[name] = value.strip() or "1"
    return values


def _in_gb(flag: str, says: str) -> Callable[[FC], FC]:
    return click.option(f"--{flag}", f"{flag}_gb", multiple=True, callback=_by_team, metavar="NAMESPACE=GB", help=says)


def _annotations(shares: dict[str, str], *in_gb: dict[str, str]) -> dict[str, dict[str, str]]:
    """By team. `in_gb` has the floors, the ceilings and what is lent."""
    from admission.inventory.terms import LEND, MAX, MIN, SHARE, parse_terms  # `slicetoll --help` imports every command

    teams = {name: {SHARE: share} for name, share in shares.items()}
    for key, values in zip((MIN, MAX, LEND), in_gb, strict=True):
        for name, value in values.items():
            if name not in teams:
                raise click.UsageError(f"--{key.partition('/')[2]} names {name}, and no --team does")
            teams[name][key] = value
    for name, annotations in teams.items():
        try:
            parse_terms(annotations)
        except InputError as error:
            raise click.UsageError(f"team {name}: {error.message}") from None
    return teams


@click.command()
@click.option(
    "--team",
    "shares",
    multiple=True,
    callback=_by_team,
    metavar="NAMESPACE[=SHARE]",
    help="A team and its share of the cluster, which is 1 if left out. Repeat it for each team.",
)
@_in_gb("min", "The least quota that a team has of each GPU model, while the cards last.")
@_in_gb("max", "The most that a team holds of each GPU model, borrowed or not.")
@_in_gb("lend", "The most of a team's idle quota that others may borrow, of each GPU model.")
@click.option(
    "--follow", is_flag=True, help="Leave the flavors and quotas to the controller, which keeps them current."
)
@click.option("--settings", "print_settings", is_flag=True, help="Print the settings, with what was found, instead.")
@click.option("--queue", default="gpu", show_default=True, callback=_name, metavar="NAME", help="Of each LocalQueue.")
@click.option("--cohort", default="slicetoll", show_default=True, callback=_name, metavar="NAME", help="Of the cohort.")
@cluster_options
def command(
    shares: dict[str, str],
    min_gb: dict[str, str],
    max_gb: dict[str, str],
    lend_gb: dict[str, str],
    follow: bool,
    print_settings: bool,
    queue: str,
    cohort: str,
    **cluster: Any,
) -> None:
    """Print Kueue's flavors and queues to fit the cluster's GPUs.

    It only reads, and needs to list Nodes and, on DRA, ResourceSlices. To create them:

    \b
      slicetoll queues --follow --team vision=2 --team speech=1 | kubectl apply -f -

    A share or an amount holds for each GPU model, but for its exceptions: --min 'vision=80, NVIDIA-A30=0'.
    """
    if not shares and not print_settings:
        raise click.UsageError("name each team's namespace and share, as in --team vision=2 --team speech=1")
    teams = _annotations(shares, min_gb, max_gb, lend_gb)
    from admission import queues  # `slicetoll --help` imports every command

    if print_settings:
        print_answer(queues.print_settings, **cluster)
    else:
        print_answer(lambda listing: queues.print_queues(listing, teams, queue, cohort, follow), **cluster)
