"""The `slicetoll` command."""

from importlib import import_module

import click

COMMANDS = ("serve", "preview", "manifests", "doctor", "controller", "queues", "usage", "explain")


class LazyGroup(click.Group):
    """Imports only the command that runs, so that the server does not pay for the terminal libraries."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"admission.commands.{cmd_name}").command
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="slicetoll")
def main() -> None:
    """Turn on-demand GPU slices into Kueue quota."""


def kubectl_plugin() -> None:
    """kubectl runs the script `kubectl-slicetoll` for `kubectl slicetoll`."""
    main(prog_name="kubectl slicetoll")
