"""The MutatingWebhookConfiguration, from the registry of kinds."""

from base64 import b64encode
from collections import Counter

from admission.registration.conditions import match_conditions
from handlers import Context, Kind
from handlers.kube.unstructured import Json

NAME = "slicetoll"
"""Configurations run in the order of their names. This one follows Kueue's, which adds the default queue."""
KUEUE_NAMESPACE = "kueue-system"


def spared_namespaces(namespace: str = KUEUE_NAMESPACE, kueue_namespace: str = KUEUE_NAMESPACE) -> list[str]:
    """Our own outage must never block the Pods that would end it."""
    return sorted({"kube-system", namespace, kueue_namespace})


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
    kinds = [kind for kind in context.kinds if kind.stage != "reservation" or settings.backend == "dra"]
    spared = spared_namespaces(namespace, kueue_namespace)
    versions = Counter((kind.group, kind.plural) for kind in kinds)

    def webhook(kind: Kind) -> Json:
        service = {"name": NAME, "namespace": namespace, "path": kind.route, "port": 443}
        client: Json = {"url": url.rstrip("/") + kind.route} if url else {"service": service}
        if ca_bundle:
            client["caBundle"] = b64encode(ca_bundle).decode()
        return {
            "name": ".".join(filter(None, (kind.plural, kind.version, kind.group, "slicetoll.io"))),
            "admissionReviewVersions": ["v1"],
            "clientConfig": client,
            "failurePolicy": "Ignore" if settings.mode == "audit" else "Fail",
            "reinvocationPolicy": "IfNeeded",
            "sideEffects": "NoneOnDryRun" if kind.stage == "pod" and settings.backend == "dra" else "None",
            "timeoutSeconds": 10,
            # Where each version has a handler of its own, neither may be sent the other's objects.
            "matchPolicy": "Exact" if versions[kind.group, kind.plural] > 1 else "Equivalent",
            "rules": [
                {
                    "apiGroups": [kind.group],
                    "apiVersions": [kind.version],
                    "resources": [kind.plural],
                    "operations": ["CREATE", "UPDATE"],
                    "scope": "Namespaced",
                }
            ],
            "namespaceSelector": {
                "matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": spared}]
            },
            "matchConditions": match_conditions(kind, settings, kueue_namespace),
        }

    metadata: Json = {"name": name, "labels": {"app.kubernetes.io/name": NAME}}
    if not url and not ca_bundle:
        metadata["annotations"] = {"cert-manager.io/inject-ca-from": f"{namespace}/{NAME}"}
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": metadata,
        "webhooks": [webhook(kind) for kind in kinds],
    }
