"""What the scripts in config/scripts need to know of the settings. It is no part of the `slicetoll` command."""

import sys

import click
import msgspec

from admission.advertise.plan import is_needed, read_node
from admission.desired.registration.webhooks import configuration
from admission.documents.manifests import dump
from admission.settings import config_option
from handlers import Context, Settings
from handlers.backends import BACKENDS
from handlers.kube.names import LAST_APPLIED
from handlers.kube.unstructured import items, text


@click.group()
def main() -> None:
    pass


@main.command()
@config_option
def components(settings: Settings) -> None:
    """Print the components that these settings need, given the JSON of a list of Nodes on standard input."""
    nodes = map(read_node, msgspec.json.decode(sys.stdin.read())["items"])
    if Context(settings).backend.uses_claims:
        click.echo("dra")
    elif is_needed(nodes, settings.quota_resource):  # without claims, Pods request the quota resource of a Node
        click.echo("advertise")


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
@config_option
@click.option("--name", required=True)
@click.option("--namespace", required=True)
def registration(settings: Settings, name: str, namespace: str) -> None:
    """Print the MutatingWebhookConfiguration to take the place of the one whose JSON, if any, is on standard input."""
    stored = msgspec.json.decode(sys.stdin.read().strip() or "{}")
    document = configuration(Context(settings), name=name, namespace=namespace, kueue_namespace=namespace)
    webhooks = document["webhooks"]
    # Without it, reviews would fail until cert-manager has been round.
    if bundle := max((text(each, "clientConfig", "caBundle") for each in items(stored, "webhooks")), default=""):
        for webhook in webhooks:
            webhook["clientConfig"]["caBundle"] = bundle
    # Names are all that a later `kubectl apply`, such as an older release's, needs to drop what it does not list.
    names = [
        {"name": webhook["name"], "matchConditions": [{"name": each["name"]} for each in webhook["matchConditions"]]}
        for webhook in webhooks
    ]
    applied = msgspec.json.encode(document | {"webhooks": names}).decode()
    document["metadata"]["annotations"][LAST_APPLIED] = applied
    click.echo(dump([document]), nl=False)


@main.command()
def chart() -> None:
    """Print what the chart cannot ask the code."""
    uses_claims = {name: backend.uses_claims for name, backend in BACKENDS.items()}
    defaults = msgspec.json.decode(msgspec.json.encode(Settings()))
    click.echo(dump([{"defaults": defaults, "usesClaims": uses_claims}]), nl=False)


if __name__ == "__main__":
    main()
