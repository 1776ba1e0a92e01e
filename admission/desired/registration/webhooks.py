"""The MutatingWebhookConfiguration, from the registry of kinds."""

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator

from admission.desired.registration.conditions import match_conditions
from admission.inventory.webhooks import KUEUE_NAMESPACE
from handlers import Context, Kind, Settings
from handlers.backends.placeholders import CLAIM_LABEL
from handlers.kube.names import NAMESPACE_NAME
from handlers.kube.selectors import OPPOSITES
from handlers.kube.unstructured import Json

NAME = "slicetoll"
"""Configurations run in the order of their names. This one follows Kueue's, which adds the default queue."""
SERVICE_PORT = 443
API_VERSION = "admissionregistration.k8s.io/v1"
DEPENDS_ON = (
    "mode",
    "backend",
    "quotaResource",
    "manageJobsWithoutQueueName",
    "exemptNamespaces",
    "managedNamespaceSelector.matchLabels",
    "managedNamespaceSelector.matchExpressions",
    "unqueued",
    "das.schedulerName",
    "dra.deviceClassName",
    "dra.driver",
    "dra.priceUserTemplates",
    "gpus.chargeWhole",
    "multiKueue.enabled",
    "resize.autoElastic",
    "kinds",
)
"""The settings that the webhooks depend on. e2e/test_chart.py holds this list to the code."""


def spared_namespaces(
    settings: Settings, namespace: str = KUEUE_NAMESPACE, kueue_namespace: str = KUEUE_NAMESPACE
) -> list[str]:
    """The namespaces that the settings exempt, and those whose Pods an outage of ours must never block."""
    return sorted({"kube-system", namespace, kueue_namespace, *settings.exempt_namespaces})


def _requirements(settings: Settings) -> list[Json]:
    """In one order, since Helm sorts the keys of `matchLabels`."""
    return sorted(settings.managed_namespace_selector.requirements, key=lambda each: json.dumps(each, sort_keys=True))


def _scopes(kind: Kind, settings: Settings) -> Iterator[tuple[str, list[Json], bool]]:
    """A prefix for a webhook's name, what it requires of a namespace, and whether Kueue manages those namespaces.

    A selector cannot say "or", so the namespaces outside it are split by the first requirement that they fail.
    """
    requirements = _requirements(settings) if kind.stage == "template" else []
    yield "", requirements, True
    for index, failed in enumerate(requirements):
        yield f"outside-{index}", [*requirements[:index], failed | {"operator": OPPOSITES[failed["operator"]]}], False


def configuration(
    context: Context,
    *,
    name: str = NAME,
    namespace: str = KUEUE_NAMESPACE,
    kueue_namespace: str = KUEUE_NAMESPACE,
    url: str | None = None,
    ca_bundle: bytes | None = None,
) -> Json:
    """For the Service in `namespace`, or for a server at `url`. Without `ca_bundle`, cert-manager injects it."""
    settings = context.settings
    kinds = list(context.kinds)
    spared = {
        "key": NAMESPACE_NAME,
        "operator": "NotIn",
        "values": spared_namespaces(settings, namespace, kueue_namespace),
    }
    versions = Counter((kind.group, kind.plural) for kind in kinds)

    def webhook(kind: Kind, prefix: str, requirements: list[Json], in_scope: bool) -> Json:
        service = {"name": NAME, "namespace": namespace, "path": kind.route, "port": SERVICE_PORT}
        client: Json = {"url": url.rstrip("/") + kind.route} if url else {"service": service}
        if ca_bundle:
            client["caBundle"] = b64encode(ca_bundle).decode()
        is_claim = kind.stage == "claim"
        makes_templates = context.backend.uses_claims and kind.stage in ("pod", "reservation")
        return {
            "name": ".".join(filter(None, (prefix, kind.plural, kind.version, kind.group, "slicetoll.io"))),
            "admissionReviewVersions": ["v1"],
            "clientConfig": client,
            # A placeholder's claim is empty until we fill it, in either mode.
            "failurePolicy": "Ignore" if settings.mode == "audit" and not is_claim else "Fail",
            "reinvocationPolicy": "IfNeeded",
            "sideEffects": "NoneOnDryRun" if makes_templates else "None",
            "timeoutSeconds": 10,
            # Where each version has a handler of its own, neither may be sent the other's objects.
            "matchPolicy": "Exact" if versions[kind.group, kind.plural] > 1 else "Equivalent",
            "rules": [
                {
                    "apiGroups": [kind.group],
                    "apiVersions": [kind.version],
                    "resources": [kind.plural],
                    "operations": ["CREATE"] if is_claim else ["CREATE", "UPDATE"],
                    "scope": "Namespaced",
                }
            ],
            "namespaceSelector": {"matchExpressions": [spared, *requirements]},
            **({"objectSelector": {"matchLabels": {CLAIM_LABEL: "true"}}} if is_claim else {}),
            "matchConditions": match_conditions(kind, settings, kueue_namespace, in_scope),
        }

    annotations = {} if url or ca_bundle else {"cert-manager.io/inject-ca-from": f"{namespace}/{NAME}"}
    return {
        "apiVersion": API_VERSION,
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/name": NAME}, "annotations": annotations},
        "webhooks": [webhook(kind, *scope) for kind in kinds for scope in _scopes(kind, settings)],
    }
