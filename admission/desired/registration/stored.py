"""From the MutatingWebhookConfiguration that is stored to the one that is wanted."""

from hashlib import sha256

import orjson

from handlers.kube.unstructured import Json, items, text

DIGEST = "slicetoll.io/webhooks-digest"
"""The annotation with a hash of the webhooks as they were last written."""
ESSENTIAL = ("rules", "matchConditions", "matchPolicy", "sideEffects")
"""A webhook that differs in one of these misses objects, or gets them wrong."""


def ca_bundle(stored: Json | None) -> str:
    return max((text(webhook, "clientConfig", "caBundle") for webhook in items(stored, "webhooks")), default="")


def is_in_step(stored: Json, wanted: Json) -> bool:
    """An edit to what is not essential stands until other webhooks are wanted.

    An administrator may have a reason for it, and a cloud's controller that adds to each selector would never give up.
    """

    def essence(configuration: Json) -> list[list[object]]:
        return [[webhook.get(field) for field in ("name", *ESSENTIAL)] for webhook in items(configuration, "webhooks")]

    return text(stored, "metadata", "annotations", DIGEST) == _digest(wanted) and essence(stored) == essence(wanted)


def replacement(wanted: Json, bundle: str) -> Json:
    """A merge patch, which swaps the whole list.

    A server-side apply cannot drop a webhook whose CA bundle cert-manager owns. Without the `bundle` that was there,
    reviews would fail until cert-manager has been round.
    """
    trust = {"caBundle": bundle} if bundle else {}
    webhooks = [webhook | {"clientConfig": webhook["clientConfig"] | trust} for webhook in wanted["webhooks"]]
    return {"metadata": {"annotations": {DIGEST: _digest(wanted)}}, "webhooks": webhooks}


def _digest(wanted: Json) -> str:
    return sha256(orjson.dumps(wanted["webhooks"])).hexdigest()[:20]
