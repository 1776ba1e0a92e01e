"""The webhooks for a cluster without MultiKueue, where no job needs `managedBy` and so no job without a GPU is sent.

A job that reaches a MultiKueue queue without that field is rejected for good. So one more webhook holds back the first
MultiKueue AdmissionCheck: the server notes in `slicetoll-found` that it is expected, the controller swaps these
webhooks for the full ones, and only then is the check let in.
"""

from collections.abc import Iterable
from datetime import datetime, timedelta

from msgspec.structs import replace

from admission.desired.registration.webhooks import configuration
from handlers import Context
from handlers.core.facts import ADMISSION_CHECK
from handlers.core.settings import MultiKueue
from handlers.kube.names import MULTIKUEUE
from handlers.kube.unstructured import Json, items, text

HOLD, HOLD_ROUTE = f"{ADMISSION_CHECK.plural}.{ADMISSION_CHECK.group}.slicetoll.io", "/mutate-admissioncheck"
EXPECTED = "slicetoll.io/multikueue-expected"
"""The annotation with the time at which a check was last held back."""
_PATIENCE = timedelta(minutes=2)


def holds_back(stored: Json) -> bool:
    return any(webhook["name"] == HOLD for webhook in items(stored, "webhooks"))


def is_needed(controllers: Iterable[str], found: Json | None, now: datetime) -> bool:
    """Whether jobs must be sent. `controllers` are the AdmissionChecks', and `found` is the ConfigMap."""
    if MULTIKUEUE in controllers or found is None:  # without it, no check could be announced
        return True
    try:
        return abs(now - datetime.fromisoformat(text(found, "metadata", "annotations", EXPECTED))) < _PATIENCE
    except (ValueError, TypeError):
        return False


def without_multikueue(context: Context, name: str, namespace: str, kueue_namespace: str) -> Json:
    settings = context.settings
    local = Context(replace(settings, multi_kueue=MultiKueue(enabled=False)))
    wanted = configuration(local, name=name, namespace=namespace, kueue_namespace=kueue_namespace)
    if not settings.multi_kueue.enabled or settings.mode == "audit":  # no field is set, so nothing can be missed
        return wanted
    first = wanted["webhooks"][0]
    rule = {"apiGroups": [ADMISSION_CHECK.group], "apiVersions": ["*"], "resources": [ADMISSION_CHECK.plural]}
    hold = {
        "name": HOLD,
        "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": first["clientConfig"]["service"] | {"path": HOLD_ROUTE}},
        "failurePolicy": "Fail",
        "reinvocationPolicy": "Never",
        "sideEffects": "NoneOnDryRun",
        "timeoutSeconds": 10,
        "matchPolicy": "Equivalent",
        "rules": [rule | {"operations": ["CREATE"], "scope": "Cluster"}],
        "matchConditions": [
            {"name": "is-multikueues", "expression": f"object.?spec.?controllerName.orValue('') == '{MULTIKUEUE}'"}
        ],
    }
    return wanted | {"webhooks": [*wanted["webhooks"], hold]}
