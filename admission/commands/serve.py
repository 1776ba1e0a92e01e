"""`slicetoll serve`."""

from typing import Any

import click

from admission.commands.options import FILE
from admission.errors import InputError
from admission.settings import load_settings
from tls.policy import VERSIONS, BadPolicy, parse_policy

_PORT: dict[str, Any] = {"type": click.IntRange(0, 65535), "metavar": "PORT"}


@click.command("serve")
@click.option("--config", **FILE, help="The settings file.")
@click.option("--listen", default="0.0.0.0", show_default=True, metavar="ADDRESS", help="`::` is IPv6 and IPv4.")
@click.option("--port", **_PORT, default=8443, show_default=True, help="For reviews; 0 takes a free one.")
@click.option("--probe-port", **_PORT, help="For probes and /metrics, in plain HTTP.")
@click.option("--tlscert", **FILE, help="The certificate chain, reloaded as it changes. Default: self-signed.")
@click.option("--tlskey", **FILE, help="The certificate's key.")
@click.option(
    "--tls",
    type=bool,
    is_flag=False,
    flag_value=True,
    default=True,
    metavar="[true|false]",
    help="--tls=false serves reviews in plain HTTP.",
)
@click.option(
    "--tls-min-version",
    type=click.Choice(list(VERSIONS)),
    default="VersionTLS12",
    show_default=True,
    help="The oldest version of TLS that a client may use.",
)
@click.option(
    "--tls-cipher-suites",
    multiple=True,
    metavar="NAME,...",
    help="The suites allowed below TLS 1.3, by Go's names. Default: forward-secret ones.",
)
@click.option("--cacert", **FILE, expose_value=False, help="Ignored; the DAS webhook takes it.")
@click.option("--kubeconfig", **FILE, help="Where to get cluster facts. Default: in-cluster credentials.")
@click.option("--keep-running", is_flag=True, help="Wait for unusable settings or credentials to be mended.")
@click.option("--check", is_flag=True, help="Check the settings and exit.")
def command(check: bool, tls_min_version: str, tls_cipher_suites: tuple[str, ...], **flags: Any) -> None:
    """Run the admission webhook.

    The certificate and its key are PEM files. The key is RSA or EC, and not encrypted. With neither, the server signs
    its own for localhost and --listen, and logs the CA as ca_file, to give to `slicetoll manifests --ca-file`.

    With no credentials it charges GB, but counts no compute, routes no job to MultiKueue and makes no claim templates.
    Unusable settings or credentials, or a port that is taken, end it with exit code 2.
    """
    if (flags["tlscert"] is None) != (flags["tlskey"] is None):
        raise InputError("--tlscert and --tlskey go together: give both, or neither to self-sign")
    try:
        policy = parse_policy(tls_min_version, " ".join(tls_cipher_suites).replace(",", " ").split())
    except BadPolicy as error:
        raise InputError(f"--tls-cipher-suites: {error}") from None
    if check:
        load_settings(flags["config"])
        click.echo("The settings are valid.")
        return
    from admission.server.run import Options, run  # `slicetoll --help` imports every command

    run(Options(tls_policy=policy, **flags))
