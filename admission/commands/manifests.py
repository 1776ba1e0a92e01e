"""`slicetoll manifests`"""

import re
from pathlib import Path
from urllib.parse import urlsplit

import click
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from admission.desired.registration.webhooks import NAME, configuration
from admission.documents.manifests import dump
from admission.errors import InputError
from admission.inventory.registration import KUEUE_NAMESPACE
from admission.settings import config_option
from handlers import Context, Settings
from handlers.kube.quoting import quoted


def _dns_name(_: click.Context, option: click.Parameter, value: str) -> str:
    if not re.fullmatch(r"[a-z0-9]([-.a-z0-9]{0,251}[a-z0-9])?", value):
        raise InputError(f"{option.opts[0]}: {quoted(value)} is not a lower-case DNS name")
    return value


@click.command()
@config_option
@click.option("--name", default=NAME, show_default=True, callback=_dns_name, help="It must sort after Kueue's.")
@click.option("--namespace", default=KUEUE_NAMESPACE, show_default=True, callback=_dns_name, help="slicetoll's.")
@click.option("--kueue-namespace", default=KUEUE_NAMESPACE, show_default=True, callback=_dns_name, help="Kueue's.")
@click.option("--url", metavar="https://HOST:PORT", help="A server outside the cluster, in place of the Service.")
@click.option("--ca-file", type=click.Path(path_type=Path), help="The CA that signed the server's certificate.")
def command(
    settings: Settings, name: str, namespace: str, kueue_namespace: str, url: str | None, ca_file: Path | None
) -> None:
    """Print the MutatingWebhookConfiguration for these settings."""
    if url is not None:
        _check_url(url)
    document = configuration(
        Context(settings),
        name=name,
        namespace=namespace,
        kueue_namespace=kueue_namespace,
        url=url,
        ca_bundle=_certificates(ca_file) if ca_file else None,
    )
    click.echo(dump([document]), nl=False)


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
