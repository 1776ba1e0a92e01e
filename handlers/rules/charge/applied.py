"""Requests that a user has taken out of their manifest.

The stored object holds no `nvidia.com/mig-*` to delete, so the apply itself changes nothing in the template. The
trace is in what the API server and kubectl remember of the manifest.
"""

from typing import Any

from handlers.core.review.review import Review
from handlers.core.template.template import by_name
from handlers.kube.names import LAST_APPLIED
from handlers.kube.unstructured import Json, dig, items, mapping, parse_object, text

_LAST_APPLIED = ("metadata", "annotations", LAST_APPLIED)
Place = tuple[str, str]
"""A template's name and a container's."""


def dropped_from_manifest(review: Review) -> dict[str, set[str]]:
    """The containers, by their template's name."""
    by_template: dict[str, set[str]] = {}
    for template, container in _dropped(review):
        by_template.setdefault(template, set()).add(container)
    return by_template


def _dropped(review: Review) -> set[Place]:
    dropped: set[Place] = set()
    before, after = text(review.old, *_LAST_APPLIED), text(review.object, *_LAST_APPLIED)
    if before and after and before != after and (manifest := parse_object(after)):
        dropped |= _asking(review, parse_object(before)) - _asking(review, manifest)

    manager = review.request.field_manager
    owned_now = _applied(review.object)
    owned_before = _applied(review.old).get(manager) if manager in owned_now else None
    if owned_before and owned_before != owned_now[manager]:
        dropped |= _asking(review, _as_map(owned_before)).difference(
            *(_asking(review, _as_map(fields)) for fields in owned_now.values())
        )
    return dropped


def _asking(review: Review, manifest: Json) -> set[Place]:
    """The containers for which a manifest names a slice or, if it was exported, the charge."""
    return {
        (name, container)
        for name, template in by_name(review.kind.templates_of(manifest)).items()
        for container in template.holds(review.settings.quota_resource)
    }


def _applied(obj: Any) -> dict[str, Any]:
    """The fields of each manager that uses server-side apply."""
    return {
        text(entry, "manager"): entry.get("fieldsV1")
        for entry in items(obj, "metadata", "managedFields")
        if dig(entry, "operation") == "Apply" and not entry.get("subresource")
    }


def _skeleton(fields: Any) -> Any:
    """An object with the shape that a FieldsV1 set describes: all of its keys, and no values but list keys."""
    if entries := [(key, below) for key, below in mapping(fields).items() if key.startswith("k:")]:
        return [_as_map(below) | parse_object(key[2:]) for key, below in entries]
    return _as_map(fields)


def _as_map(fields: Any) -> Json:
    return {key[2:]: _skeleton(below) for key, below in mapping(fields).items() if key.startswith("f:")}
