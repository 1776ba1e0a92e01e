"""What several commands share."""

import asyncio
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from admission.settings import load_settings, load_settings_file

if TYPE_CHECKING:
    from admission.observe.listing import Listing
    from admission.output.terminal import Answer

Command = Callable[..., Any]
FILE: dict[str, Any] = {"type": click.Path(readable=False, path_type=Path), "metavar": "FILE"}
"""For an option that names a file. Whoever opens it says what is wrong with it."""


def _config_option(name: str, load: Callable[[Path | None], object]) -> Callable[[Command], Command]:
    return click.option(
        "--config",
        name,
        **FILE,
        callback=lambda _context, _option, path: load(path),
        help="The settings file. Without one, the defaults.",
    )


config_option = _config_option("settings", load_settings)
config_file_option = _config_option("file", load_settings_file)
namespace_option = click.option("--namespace", "-n", metavar="NAME", help="Default: the context's namespace.")


def cluster_options(command: Command) -> Command:
    """The arguments of `open_listing`."""
    config = click.option(
        "--config", **FILE, help="The settings file. Without one, the installed settings, or else the defaults."
    )
    kubeconfig = click.option(
        "--kubeconfig", **FILE, help="Default: $KUBECONFIG, in-cluster credentials, or ~/.kube/config."
    )
    context = click.option("--context", metavar="NAME", help="The kubeconfig's context. Default: its current one.")
    return config(kubeconfig(context(command)))


def print_answer(question: Callable[["Listing"], Awaitable["Answer"]], **cluster: Any) -> None:
    """Put a question to the cluster that `cluster_options` name."""
    from admission.observe.listing import open_listing  # `slicetoll --help` imports every command
    from admission.output.terminal import answer

    async def run() -> None:
        async with open_listing(**cluster) as listing:
            answer(await question(listing), listing.remarks)

    asyncio.run(run())
