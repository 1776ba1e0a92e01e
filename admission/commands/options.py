"""Options that several commands share."""

from pathlib import Path

import click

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
