"""Label selectors, and what a Pod's node selector and affinity say about one label."""

from collections.abc import Mapping, Sequence
from typing import Any

from handlers.kube.unstructured import Json, Keys, dig, follow, items, mapping

NODE_SELECTOR_TERMS: Keys = (
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
)
OPPOSITES = {"In": "NotIn", "NotIn": "In", "Exists": "DoesNotExist", "DoesNotExist": "Exists"}


def satisfies(value: str | None, operator: Any, values: Sequence[Any]) -> bool:
    """Whether a label, None if absent, meets one requirement. An operator that we do not know rules nothing out."""
    match operator:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
    return True


def matches(labels: Mapping[str, str], requirements: Sequence[Json]) -> bool:
    return all(satisfies(labels.get(r["key"]), r["operator"], items(r, "values")) for r in requirements)


def selector_allows(pod_spec: Json, key: str, value: str) -> bool:
    return bool(mapping(pod_spec, "nodeSelector").get(key, value) == value)


def affinity_allows(pod_spec: Json, key: str, value: str) -> bool:
    """Whether a Node with this label can meet the required affinity. Terms are ORed, and their expressions ANDed."""
    terms = follow(pod_spec, NODE_SELECTOR_TERMS)
    if not terms or not isinstance(terms, list):
        return True
    return any(
        all(satisfies(value, dig(e, "operator"), items(e, "values")) for e in expressions_on(term, key))
        for term in terms
    )


def expressions_on(term: Any, key: str) -> list[Json]:
    return [expression for expression in items(term, "matchExpressions") if dig(expression, "key") == key]
