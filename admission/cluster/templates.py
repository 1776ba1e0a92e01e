"""Make sure that the ResourceClaimTemplate which a Pod names exists, and holds what its name stands for."""

import asyncio
from contextlib import suppress

from admission.cluster.client import Api, ApiError
from admission.cluster.lookup import Lookup
from admission.cluster.pacing import SingleFlight
from admission.cluster.reflector import Key, key_of, paths
from handlers.backends.claims import same_content
from handlers.core.facts import CLAIM_TEMPLATE, FactMissing
from handlers.core.refusal import Reason, Refusal
from handlers.kube.unstructured import Json, items, mapping, text

_FIELD = "spec.resourceClaims"


class Templates:
    def __init__(self, api: Api, lookup: Lookup[Json]) -> None:
        self._api, self._lookup = api, lookup
        self._calls: SingleFlight[Refusal | None] = SingleFlight()

    async def ensure(self, template: Json, dry_run: bool, seconds: float) -> Refusal | None:
        """Raises ApiError if another try may work."""
        key = key_of(template)
        with suppress(FactMissing):
            if (known := self._lookup.get(key)) is not None and same_content(known, template):
                return None
        return await self._calls.run((key, dry_run), lambda: self._create(key, template, dry_run, seconds))

    async def close(self) -> None:
        await self._calls.close()

    async def _create(self, key: Key, template: Json, dry_run: bool, seconds: float) -> Refusal | None:
        async with asyncio.timeout(seconds):
            try:
                made = await self._api.create(paths(CLAIM_TEMPLATE, key[0])[0], template, dry_run)
            except ApiError as error:
                if error.transient:
                    raise
                # Not only after a 409: a quota or a policy says no before the server sees that it exists.
                stored = await self._read_after(error, key)
                if stored is None:
                    return _rejected(key[1], template, error)
            else:
                stored = CLAIM_TEMPLATE.digest(made)  # another webhook may have changed it
                if not dry_run:
                    self._lookup.remember(key, stored)
        if same_content(stored, template):
            return None
        return Refusal(
            Reason.CLAIM_TEMPLATE,
            _FIELD,
            f"ResourceClaimTemplate {key[1]} holds something other than the slices asked for",
            f"run `kubectl delete resourceclaimtemplate -n {key[0]} {key[1]}`, and it is made again",
        )

    async def _read_after(self, rejection: ApiError, key: Key) -> Json | None:
        try:
            stored = await self._lookup.read(key)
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
