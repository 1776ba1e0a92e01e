"""Make sure that the ResourceClaimTemplate which a Pod names exists, and holds what its name stands for."""

from admission.cluster.client import Api, ApiError, paths
from admission.cluster.lookup import Lookup
from admission.cluster.reflector import Key, key_of
from handlers.backends.claims import same_content
from handlers.core.facts import CLAIM_TEMPLATE
from handlers.core.refusal import Reason, Refusal
from handlers.kube.unstructured import Json, items, mapping, text

_FIELD = "spec.resourceClaims"


async def create_template(api: Api, lookup: Lookup[Json], template: Json, dry_run: bool) -> Refusal | None:
    """One that exists already will do. Raises ApiError if another try may work."""
    namespace, name = key = key_of(template)
    try:
        made = await api.create(paths(CLAIM_TEMPLATE, namespace)[0], template, dry_run)
    except ApiError as error:
        if error.transient:
            raise
        # Not only after a 409: a quota or a policy says no before the server sees that it exists.
        if (stored := await _read_after(error, lookup, key)) is None:
            return _rejected(name, template, error)
    else:
        stored = CLAIM_TEMPLATE.digest(made)  # another webhook may have changed it
        if not dry_run:
            lookup.remember(key, stored)
    if same_content(stored, template):
        return None
    return Refusal(
        Reason.CLAIM_TEMPLATE,
        _FIELD,
        f"ResourceClaimTemplate {name} holds something other than the slices asked for",
        f"run `kubectl delete resourceclaimtemplate -n {namespace} {name}`, and it is made again",
    )


async def _read_after(rejection: ApiError, lookup: Lookup[Json], key: Key) -> Json | None:
    try:
        stored = await lookup.read(key)
    except ApiError as error:
        if error.transient:
            raise
        return None
    if stored is None and rejection.status == 409:
        raise rejection  # it was deleted between the two calls
    return stored


def _rejected(name: str, template: Json, error: ApiError) -> Refusal:
    if error.not_served:
        return Refusal(
            Reason.CLAIM_TEMPLATE,
            _FIELD,
            "this cluster does not serve resource.k8s.io/v1",
            "the DRA back end needs Kubernetes 1.34 or newer with that API on; ask an administrator",
        )
    if lacks_prioritized_list(template, error):
        return Refusal(
            Reason.NO_PRIORITIZED_LIST,
            _FIELD,
            "fallbacks need the feature gate DRAPrioritizedList, which is off on this cluster",
            "remove the fallback annotation, or have an administrator turn the gate on",
        )
    return Refusal(
        Reason.CLAIM_TEMPLATE,
        _FIELD,
        f"the API server would not create ResourceClaimTemplate {name}: {error}",
        "mend that, or show this message to an administrator",
    )


def lacks_prioritized_list(template: Json, error: ApiError) -> bool:
    """With the gate off, the server drops `firstAvailable` and then finds the request empty."""
    requests = items(template, "spec", "spec", "devices", "requests")
    emptied = {f"spec.spec.devices.requests[{i}]" for i, r in enumerate(requests) if "firstAvailable" in mapping(r)}
    return any(
        text(cause, "reason") == "FieldValueRequired" and text(cause, "field") in emptied
        for cause in items(error.details, "causes")
    )
