"""Label selectors, and what a Pod's node selector and affinity say about one label."""

import re
from collections.abc import Callable, Mapping, Sequence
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
        case "Gt" | "Lt":
            numbers = [int(each) for each in map(str, (value, *values)) if re.fullmatch("-?[0-9]{1,18}", each)]
            return len(numbers) == 2 and (numbers[0] > numbers[1] if operator == "Gt" else numbers[0] < numbers[1])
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


def could_select(pod_spec: Json, values_of: Callable[[str], Sequence[str | None] | None]) -> bool:
    """Whether the selector and the required affinity can be met, given each label's values; None stands for any."""

    def can_meet(key: Any, operator: Any, values: Sequence[Any]) -> bool:
        present = values_of(key) if isinstance(key, str) else None
        return present is None or any(satisfies(value, operator, values) for value in present)

    def can_match(term: Any) -> bool:
        expressions = items(term, "matchExpressions")
        return all(can_meet(dig(e, "key"), dig(e, "operator"), items(e, "values")) for e in expressions)

    terms = items(pod_spec, *NODE_SELECTOR_TERMS)
    has_labels = all(can_meet(key, "In", [value]) for key, value in mapping(pod_spec, "nodeSelector").items())
    return has_labels and (not terms or any(map(can_match, terms)))


def expressions_on(term: Any, key: str) -> list[Json]:
    return [expression for expression in items(term, "matchExpressions") if dig(expression, "key") == key]
