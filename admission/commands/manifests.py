"""`slicetoll manifests`"""

import re
from pathlib import Path
from urllib.parse import urlsplit

import click
import msgspec
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from admission.commands.options import config_file_option
from admission.desired.registration.webhooks import DEPENDS_ON, NAME, configuration
from admission.documents.manifests import dump
from admission.errors import InputError
from admission.inventory.webhooks import KUEUE_NAMESPACE
from admission.settings import SettingsFile
from handlers import Context
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import dig

PRINTED_FOR = "slicetoll.io/printed-for"
"""The annotation by which the chart knows whether webhooks that it is given fit its values."""


def dns_name(_: click.Context, option: click.Parameter, value: str | None) -> str | None:
    if value is not None and not re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", value):
        raise InputError(f"{option.opts[0]}: {quoted(value)} is not a lower-case DNS name")
    return value


@click.command()
@config_file_option
@click.option("--name", default=NAME, show_default=True, callback=dns_name, help="It must sort after Kueue's.")
@click.option("--namespace", default=KUEUE_NAMESPACE, show_default=True, callback=dns_name, help="slicetoll's.")
@click.option("--kueue-namespace", default=KUEUE_NAMESPACE, show_default=True, callback=dns_name, help="Kueue's.")
@click.option("--url", metavar="https://HOST:PORT", help="A server outside the cluster, in place of the Service.")
@click.option("--ca-file", type=click.Path(path_type=Path), help="The CA that signed the server's certificate.")
def command(
    file: SettingsFile, name: str, namespace: str, kueue_namespace: str, url: str | None, ca_file: Path | None
) -> None:
    """Print the MutatingWebhookConfiguration for these settings.

    It asks no cluster. So give it a backend, and Kueue's manageJobsWithoutQueueName and namespace selector.
    """
    if url is not None:
        _check_url(url)
    context = Context(file.settings)
    document = configuration(
        context,
        name=name,
        namespace=namespace,
        kueue_namespace=kueue_namespace,
        url=url,
        ca_bundle=_certificates(ca_file) if ca_file else None,
    )
    inputs = {"namespace": namespace, "kueueNamespace": kueue_namespace} | {
        key: _value(file, key) for key in DEPENDS_ON
    }
    inputs["backend"] = context.settings.backend
    document["metadata"]["annotations"][PRINTED_FOR] = msgspec.json.encode(inputs).decode()
    click.echo(dump([document]), nl=False)


def _value(file: SettingsFile, key: str) -> object:
    """As the chart has it: what was given, or else the default."""
    given = dig(file.given, *key.split("."))
    return dig(msgspec.to_builtins(file.settings), *key.split(".")) if given is None else given


def _check_url(url: str) -> None:
    try:
        parts = urlsplit(url)
        usable = parts.scheme == "https" and parts.hostname and parts.port != 0 and not re.search(r"[@?#\s]", url)
    except ValueError:
        usable = False
    if not usable:
        raise InputError(f"--url: {quoted(url)} is not of the form https://HOST:PORT")


def _certificates(path: Path) -> bytes:
    """Only the certificates: a key in the same file must not end up in the cluster."""
    try:
        return b"".join(c.public_bytes(Encoding.PEM) for c in x509.load_pem_x509_certificates(path.read_bytes()))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except ValueError:
        raise InputError(f"{path}: holds no PEM certificate") from None
