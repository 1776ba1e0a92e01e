"""`slicetoll explain`"""

from typing import Any

import click

from admission.commands.options import cluster_options, namespace_option, print_answer


@click.command()
@click.argument("target", nargs=-1, metavar="KIND/NAME")
@namespace_option
@cluster_options
def command(target: tuple[str, ...], namespace: str | None, **cluster: Any) -> None:
    """Say why a workload is not running, and what to do.

    KIND is any kind, named as for kubectl: job/train, sts/server, pod/train-x7k2p. It only reads, and works with
    the rights to read one namespace.
    """
    kind, _, name = "/".join(target).partition("/")
    if not kind or not name or "/" in name:
        raise click.UsageError("name one workload with its kind, as in: explain job/train")
    from admission.explain.run import explain_named  # `slicetoll --help` imports every command

    print_answer(lambda listing: explain_named(listing, kind, name, namespace), **cluster)
