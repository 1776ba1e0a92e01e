"""`slicetoll preview`."""

import gc
import sys
from collections.abc import Sequence

import click

from admission.commands.options import config_option
from admission.documents import manifests
from admission.errors import InputError
from admission.output.terminal import show, write
from admission.output.wording import printable
from admission.preview import formats, render
from admission.preview.outcome import Outcome
from admission.preview.simulation import Simulation
from handlers import Settings


@click.command("preview")
@click.option(
    "-f",
    "--filename",
    "sources",
    multiple=True,
    required=True,
    metavar="FILE|DIR|-",
    help="Manifests, as kubectl takes them. Repeatable. Kueue's objects among them stand in for the cluster.",
)
@click.option("-R", "--recursive", is_flag=True, help="Read the folders inside a folder too.")
@click.option(
    "--old",
    multiple=True,
    metavar="FILE",
    help="Preview an update from these: earlier manifests, or the output of `kubectl get -o yaml`.",
)
@click.option("-n", "--namespace", default="default", metavar="NAME", help="For objects that name none.")
@config_option
@click.option(
    "-o",
    "--output",
    type=click.Choice(["diff", "yaml", "json", "patch", "table"]),
    default="diff",
    show_default=True,
    help="diff ends with the table, and is in colour unless NO_COLOR is set."
    " yaml and json print every document, ready for `kubectl apply -f -`, or nothing if"
    " any is refused. patch prints JSON with each one's apiVersion, kind, namespace, name, allowed, patch (RFC 6902),"
    " refusals, warnings, prerequisites and resize.",
)
def command(
    sources: Sequence[str], recursive: bool, old: Sequence[str], namespace: str, settings: Settings, output: str
) -> None:
    """Show what the webhook would do to manifests, with no cluster.

    It follows each workload to its Pods, but runs no validation, defaults or other webhooks, and does not say whether
    a queue has room. Queues, AdmissionChecks, Namespaces, RuntimeClasses and ResourceClaimTemplates in the input stand
    in for the cluster. Nothing in kube-system or kueue-system is changed.

    With --old, each update is unchanged, downsized or upsized, by its counts, or reshaped, if containers or pod sets
    differ. An old object with a uid or resourceVersion is taken as stored, and any other as its manifest.

    Files are read as kubectl reads them, in UTF-8, or in UTF-16 with a byte order mark.

    Exits with 0 if all are allowed, 1 if any is refused, and 2 if the input cannot be read.
    """
    if [*sources, *old].count(manifests.STDIN) > 1:
        raise InputError("standard input can be read only once")
    # Every document is kept to the end, and the default of a collection every 700 objects rereads them all.
    gc.set_threshold(100_000)
    outcomes = Simulation(settings, _read(sources, "-f", recursive), _read(old, "--old", recursive), namespace).run()
    allowed = all(outcome.decision.allowed for outcome in outcomes)
    _print(outcomes, output, allowed)
    sys.exit(0 if allowed else 1)


def _read(sources: Sequence[str], flag: str, recursive: bool) -> list[manifests.Document]:
    found = manifests.read(sources, lambda message: show([render.warning(message)], sys.stderr), recursive)
    if sources and not found:
        raise InputError(printable(f"{flag} {' '.join(sources)}: there are no objects in it"))
    return found


def _print(outcomes: Sequence[Outcome], output: str, allowed: bool) -> None:
    if output == "diff":
        show(render.report(outcomes), sys.stdout)
        return
    show(render.messages(outcomes), sys.stderr)
    if output == "table":
        show(render.summary(outcomes), sys.stdout)
    elif output == "patch":
        write(formats.as_patch(outcomes), sys.stdout)
    elif allowed:
        show(render.unprinted(outcomes), sys.stderr)
        write(formats.MANIFESTS[output](outcomes), sys.stdout)
    else:  # a pipe ignores the exit code, and kubectl would apply whatever part it was given
        show([render.warning("no manifests are printed while any is refused")], sys.stderr)
