"""What the scripts in config/scripts need to know of the settings. It is no part of the `slicetoll` command."""

import shlex

import click
import msgspec

from admission.commands.options import config_option
from admission.desired.registration.webhooks import spared_namespaces
from admission.documents.manifests import dump
from handlers import Settings
from handlers.backends import ASSUMED, BACKENDS
from handlers.core.settings import AUTO

_ALWAYS_THERE = ("default", "kube-public", "kube-node-lease")
_MAY_USE_CLAIMS = {AUTO: True} | {name: backend.uses_claims for name, backend in BACKENDS.items()}


@click.group()
def main() -> None:
    pass


@main.command()
@config_option
@click.option("--namespace", required=True)
def facts(settings: Settings, namespace: str) -> None:
    """Print the shell variables by which the install follows these settings."""
    spared = spared_namespaces(settings, namespace, namespace)
    variables = {
        "mode": settings.mode,
        "quota_resource": settings.quota_resource,
        "dra": "dra" if _MAY_USE_CLAIMS[settings.backend] else "",
        "probe_namespace": next((name for name in _ALWAYS_THERE if name not in spared), _ALWAYS_THERE[0]),
    }
    click.echo("\n".join(f"{name}={shlex.quote(value)}" for name, value in variables.items()))


@main.command()
@config_option
@click.option("--name", required=True)
@click.option("--account", required=True)
@click.option("--namespace", required=True)
def kinds_role(settings: Settings, name: str, account: str, namespace: str) -> None:
    """Print the role that lets the server read Pods' owners of the in-house kinds, and its binding, if any."""
    rules = [
        {"apiGroups": [kind.api_version.partition("/")[0]], "resources": [kind.plural], "verbs": ["get"]}
        for kind in settings.kinds
    ]
    group = "rbac.authorization.k8s.io"
    shared = {"apiVersion": f"{group}/v1", "metadata": {"name": name}}
    role = shared | {"kind": "ClusterRole", "rules": rules}
    binding = shared | {
        "kind": "ClusterRoleBinding",
        "roleRef": {"apiGroup": group, "kind": "ClusterRole", "name": name},
        "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
    }
    if rules:
        click.echo(dump([role, binding]), nl=False)


@main.command()
def chart() -> None:
    """Print what the chart cannot ask the code."""
    defaults = msgspec.json.decode(msgspec.json.encode(Settings()))
    click.echo(dump([{"defaults": defaults, "usesClaims": _MAY_USE_CLAIMS, "assumedBackend": ASSUMED}]), nl=False)


if __name__ == "__main__":
    main()
