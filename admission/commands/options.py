"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from admission.settings import load_settings, load_settings_file

Command = Callable[..., Any]


def _config_option(name: str, load: Callable[[Path | None], object]) -> Callable[[Command], Command]:
    return click.option(
        "--config",
        name,
        type=click.Path(path_type=Path, readable=False),
        metavar="FILE",
        callback=lambda _context, _option, path: load(path),
        help="The settings file. Without one, the defaults.",
    )


config_option = _config_option("settings", load_settings)
config_file_option = _config_option("file", load_settings_file)
kubeconfig_option = click.option(
    "--kubeconfig",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="Default: $KUBECONFIG, in-cluster credentials, or ~/.kube/config.",
)
context_option = click.option("--context", metavar="NAME", help="The kubeconfig's context. Default: its current one.")
namespace_option = click.option("--namespace", "-n", metavar="NAME", help="Default: the context's namespace.")
installed_config_option = click.option(
    "--config",
    type=click.Path(path_type=Path, readable=False),
    metavar="FILE",
    help="The settings file. Without one, the installed settings, or else the defaults.",
)
