"""The object that `kubectl apply` would put before the webhook: the manifest merged into what is stored."""

import json
from contextlib import suppress
from copy import deepcopy
from typing import Any

from handlers.kube.names import LAST_APPLIED
from handlers.kube.objects import last_applied
from handlers.kube.patch import Cursor, FieldError
from handlers.kube.unstructured import Json, text

_BUILT_IN = ("v1", "apps/v1", "batch/v1")
_MERGE_KEYS = ("mountPath", "containerPort", "name")


def is_stored(obj: Json) -> bool:
    return bool(text(obj, "metadata", "uid") or text(obj, "metadata", "resourceVersion"))


def applied(manifest: Json, stored: Json) -> Json:
    """What others added to `stored` stays; what the last manifest set and this one omits goes."""
    merged = _merge(manifest, stored, last_applied(stored), by_key=manifest["apiVersion"] in _BUILT_IN)
    return remembering(merged, manifest)


def remembering(obj: Json, manifest: Json | None) -> Json:
    """A copy with kubectl's note of the last manifest, from which the rules learn what was taken out."""
    copy = deepcopy(obj)
    with suppress(FieldError):  # malformed metadata is the API server's to refuse
        Cursor(copy, "", []).set(("metadata", "annotations", LAST_APPLIED), manifest and json.dumps(manifest))
    return copy


def _merge(new: Any, stored: Any, previous: Any, by_key: bool) -> Any:
    if type(new) is type(stored) is dict:
        previous = previous if type(previous) is dict else {}
        return {
            key: _merge(new[key], stored.get(key), previous.get(key), by_key) if key in new else stored[key]
            for key in stored | new
            if (new[key] is not None if key in new else key not in previous)
        }
    if by_key and type(new) is type(stored) is list:  # a custom resource's lists are replaced whole
        for key in _MERGE_KEYS:
            if (wanted := _keyed(new, key)) and (present := _keyed(stored, key)):
                merged = _merge(wanted, present, _keyed(previous, key), by_key)
                return [merged[name] for name in wanted | merged]
    return new


def _keyed(items: Any, key: str) -> Json:
    """`items` by their `key`, or nothing if that does not tell them all apart."""
    if type(items) is not list:
        return {}
    keyed = {str(item[key]): item for item in items if type(item) is dict and key in item}
    return keyed if len(keyed) == len(items) else {}
