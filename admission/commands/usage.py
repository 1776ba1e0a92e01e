"""`slicetoll usage`"""

import asyncio
from pathlib import Path

import click

from admission.commands.options import context_option, installed_config_option, kubeconfig_option, namespace_option
from admission.output.terminal import answer
from admission.quota.usage.table import as_json, as_table


@click.command()
@namespace_option
@click.option("--all-namespaces", "-A", is_flag=True, help="Every team.")
@click.option("--output", "-o", type=click.Choice(["table", "json"]), default="table", show_default=True)
@installed_config_option
@kubeconfig_option
@context_option
def command(
    namespace: str | None,
    all_namespaces: bool,
    output: str,
    config: Path | None,
    kubeconfig: Path | None,
    context: str | None,
) -> None:
    """Show who holds how much of the GPU quota, and who waits."""
    from admission.quota.usage.read import read_usage
    from admission.session import open_session  # `slicetoll --help` imports every command

    async def run() -> None:
        async with open_session(config, kubeconfig, context) as session:
            scope = "" if all_namespaces else namespace or session.reader.api.namespace
            teams = await read_usage(session, scope)
            if not teams:
                here = f"namespace {scope} has no LocalQueue; -A shows every team"
                session.notes.append(here if scope else "there is no LocalQueue; `slicetoll queues` prints some")
            answer(as_json(teams) if output == "json" else as_table(teams) if teams else "", session.remarks)

    asyncio.run(run())
