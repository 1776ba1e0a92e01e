"""Where the API server is and who we are to it, found in the order that kubectl uses."""

import os
import ssl
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from kubernetes_asyncio.client.configuration import Configuration
from kubernetes_asyncio.config.config_exception import ConfigException
from kubernetes_asyncio.config.incluster_config import SERVICE_TOKEN_FILENAME, load_incluster_config
from kubernetes_asyncio.config.kube_config import KubeConfigMerger, load_kube_config

from admission.errors import InputError
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import text


class Credentials(Configuration):
    context: str | None = None
    namespace = "default"
    """Where kubectl would look if it were given no namespace."""


async def load_credentials(kubeconfig: Path | None, context: str | None = None) -> Credentials:
    """From `kubeconfig`, else $KUBECONFIG, else the Pod's service account, else ~/.kube/config."""
    files = str(kubeconfig or os.environ.get("KUBECONFIG", ""))
    in_cluster = not files and not context and "KUBERNETES_SERVICE_HOST" in os.environ
    files = files or "~/.kube/config"
    configuration = Credentials()
    configuration.disable_strict_ssl_verification = True  # Python 3.13 would refuse older clusters' CAs
    try:
        if in_cluster:
            _load_service_account(configuration)
        else:
            await _load_files(files, context or None, configuration)
    except Exception as error:  # the loader lets through whatever a wrong shape makes it raise
        raise InputError(f"{'in-cluster credentials' if in_cluster else files}: {_cause(error)}") from None
    return configuration


def _load_service_account(configuration: Credentials) -> None:
    load_incluster_config(configuration)
    with suppress(OSError):
        configuration.namespace = Path(SERVICE_TOKEN_FILENAME).with_name("namespace").read_text().strip()


async def _load_files(files: str, context: str | None, configuration: Credentials) -> None:
    if not any(Path(file).expanduser().exists() for file in files.split(os.pathsep) if file):  # noqa: ASYNC240
        raise ConfigException("no such file; name a kubeconfig with --kubeconfig")
    if context and context not in (known := _contexts(files)):
        raise ConfigException(f"there is no context {quoted(context)}; it has {', '.join(map(quoted, known))}")
    loader = await load_kube_config(files, context, configuration, persist_config=False)
    configuration.context = text(loader.current_context, "name")
    configuration.namespace = text(loader.current_context, "context", "namespace") or "default"
    if not str(configuration.host).startswith(("https://", "http://")):
        raise ConfigException("the cluster's `server` must be a URL, such as https://example.com:6443")
    tls = ssl.create_default_context(cafile=configuration.ssl_ca_cert)
    if configuration.cert_file:
        tls.load_cert_chain(configuration.cert_file, configuration.key_file, password="")


def _contexts(files: str) -> list[str]:
    merged: Any = KubeConfigMerger(files).config
    return [each["name"] for each in merged["contexts"]]


def _cause(error: Exception) -> str:
    """One line, without the part where the libraries quote the file: it holds secrets."""
    match error:
        case yaml.MarkedYAMLError(problem_mark=yaml.Mark(line=line)):
            return f"line {line + 1} is not valid YAML"
        case ssl.SSLError():
            return "a certificate or key in it is not valid PEM"
        case OSError():
            return error.strerror or "cannot be read"
        case ConfigException():
            return " ".join(str(error).partition("/{")[0].split())
    return "not a kubeconfig"
