"""The MutatingWebhookConfiguration, from the registry of kinds."""

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator

from admission.desired.registration.conditions import match_conditions
from admission.inventory.registration import KUEUE_NAMESPACE
from handlers import Context, Kind, Settings
from handlers.kube.names import DEFAULT_SCHEDULER, NAMESPACE_NAME
from handlers.kube.selectors import OPPOSITES
from handlers.kube.unstructured import Json

NAME = "slicetoll"
"""Configurations run in the order of their names. This one follows Kueue's, which adds the default queue."""
GENERATED_FOR = "slicetoll.io/generated-for"
"""The annotation by which the chart knows whether webhooks that it is given fit its values."""


def spared_namespaces(
    settings: Settings, namespace: str = KUEUE_NAMESPACE, kueue_namespace: str = KUEUE_NAMESPACE
) -> list[str]:
    """Those that the settings exempt. And our own outage must never block the Pods that would end it."""
    return sorted({"kube-system", namespace, kueue_namespace, *settings.exempt_namespaces})


def _requirements(settings: Settings) -> list[Json]:
    """In one order, since Helm sorts the keys of `matchLabels`."""
    return sorted(settings.managed_namespace_selector.requirements, key=_compact)


def _compact(value: Json) -> str:
    """As Helm's toJson writes it."""
    return json.dumps(value, separators=(",", ":"), sort_keys=True)


def _inputs(settings: Settings, namespace: str, kueue_namespace: str) -> Json:
    """All that the webhooks depend on. config/chart/templates/webhooks.yaml works the same out from its values."""
    kinds = [
        [kind.api_version, kind.kind, kind.plural, kind.managed_by.path if kind.managed_by else "", *kind.templates]
        for kind in settings.kinds
    ]
    return {
        "namespace": namespace,
        "kueueNamespace": kueue_namespace,
        "mode": settings.mode,
        "backend": settings.backend,
        "quotaResource": settings.quota_resource,
        "manageJobsWithoutQueueName": settings.manage_jobs_without_queue_name,
        "exemptNamespaces": spared_namespaces(settings, namespace, kueue_namespace),
        "managedNamespaceSelector": _requirements(settings),
        "unqueued": settings.unqueued != "allow",
        "das.schedulerName": settings.das.scheduler_name == DEFAULT_SCHEDULER,
        "dra.priceUserTemplates": settings.dra.price_user_templates,
        "gpus.chargeWhole": settings.gpus.charge_whole,
        "multiKueue.enabled": settings.multi_kueue.enabled,
        "resize.autoElastic": settings.resize.auto_elastic,
        "kinds": kinds,
    }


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
        service = {"name": NAME, "namespace": namespace, "path": kind.route, "port": 443}
        client: Json = {"url": url.rstrip("/") + kind.route} if url else {"service": service}
        if ca_bundle:
            client["caBundle"] = b64encode(ca_bundle).decode()
        return {
            "name": ".".join(filter(None, (prefix, kind.plural, kind.version, kind.group, "slicetoll.io"))),
            "admissionReviewVersions": ["v1"],
            "clientConfig": client,
            "failurePolicy": "Ignore" if settings.mode == "audit" else "Fail",
            "reinvocationPolicy": "IfNeeded",
            "sideEffects": "NoneOnDryRun" if kind.stage == "pod" and context.backend.uses_claims else "None",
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
            "namespaceSelector": {"matchExpressions": [spared, *requirements]},
            "matchConditions": match_conditions(kind, settings, kueue_namespace, in_scope),
        }

    annotations = {GENERATED_FOR: _compact(_inputs(settings, namespace, kueue_namespace))}
    if not url and not ca_bundle:
        annotations["cert-manager.io/inject-ca-from"] = f"{namespace}/{NAME}"
    return {
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": name, "labels": {"app.kubernetes.io/name": NAME}, "annotations": annotations},
        "webhooks": [webhook(kind, *scope) for kind in kinds for scope in _scopes(kind, settings)],
    }
