"""The expressions that we add to a pod set's required node affinity, by which Kueue passes over flavors.

Each lists the value `MARK`, which no Node has. So ours can be told from the user's, and written anew, whatever has
happened to the Workload since. 0.2.0 wrote no mark: there, ours are those that the owner lacks.
"""

from collections.abc import Callable, Mapping
from typing import Any

from handlers.core.facts import ResourceFlavor
from handlers.core.review.review import Review
from handlers.core.template.template import Template, by_name
from handlers.kube.patch import Cursor
from handlers.kube.selectors import NODE_SELECTOR_TERMS, expressions_on
from handlers.kube.unstructured import Json, follow, items, mapping
from handlers.rules.reservation.owner import owner_of

MARK = "set-by-slicetoll"
_EXPRESSIONS = "matchExpressions"


def expression(key: str, operator: str, values: list[str]) -> Json:
    return {"key": key, "operator": operator, "values": [*sorted(values), MARK]}


def excluding(flavors: Mapping[str, ResourceFlavor], unwanted: set[str], model_label: str) -> list[Json]:
    """Each unwanted flavor is named by a label that sets it apart from all the wanted ones, if it has any."""
    wanted = [flavor for name, flavor in flavors.items() if name not in unwanted]
    values: dict[str, set[str]] = {}
    for labels in (flavors[name].labels for name in unwanted):
        apart = (key for key in sorted(labels) if not any(_may_have(other, key, labels[key]) for other in wanted))
        if key := min(apart, key=lambda key: key != model_label, default=None):
            values.setdefault(key, set()).add(labels[key])
    return [expression(key, "NotIn", [*values[key]]) for key in sorted(values)]


def _may_have(flavor: ResourceFlavor, key: str, value: str) -> bool:
    """Its Nodes count too: topology-aware scheduling holds the affinity against those."""
    if key in flavor.labels:
        return bool(flavor.labels[key] == value)
    return any(group.is_selected_by({"nodeSelector": {key: value}}) for group in flavor.nodes)


def users_terms(review: Review, pod_set: Template) -> list[Any]:
    terms, label = items(pod_set.pod_spec, *NODE_SELECTOR_TERMS), review.settings.gpus.node_label
    if not terms:
        return []
    if (users := _without(terms, lambda each: MARK in items(each, "values"))) != terms:
        return users
    stored = by_name(review.old_templates).get(pod_set.name)
    was_stored = stored and items(stored.pod_spec, *NODE_SELECTOR_TERMS) == terms
    owner = owner_of(review, pod_set.name) if was_stored and any(expressions_on(t, label) for t in terms) else None
    if not owner or (owner.template and owner.template.always_carries):  # a TrainJob's are in its runtime
        return terms
    return _without(terms, lambda each: mapping(each).get("key") == label and not _holds(owner.object, each))


def with_terms(pod_set: Template, terms: list[Any]) -> Template:
    """For reading: the pod set as it would be with only these terms."""
    if terms == items(pod_set.pod_spec, *NODE_SELECTOR_TERMS):
        return pod_set
    spec = Cursor({key: value for key, value in pod_set.pod_spec.items() if key != "affinity"}, "", [])
    spec.set(NODE_SELECTOR_TERMS, terms or None)
    copy = Cursor(pod_set.cursor.data | {"template": {"spec": spec.data}}, pod_set.cursor.pointer, [])
    return Template(copy, pod_set.layout, pod_set.containers, pod_set.workload)


def write(pod_set: Template, users: list[Any], ours: list[Json]) -> None:
    """Terms are ORed, so each of the user's own gets our expressions."""
    terms = (
        [mapping(term) | {_EXPRESSIONS: items(term, _EXPRESSIONS) + ours} for term in users or [{}]] if ours else users
    )
    if terms == items(pod_set.pod_spec, *NODE_SELECTOR_TERMS):
        return
    keys = (*pod_set.layout.spec, *NODE_SELECTOR_TERMS)
    while not terms and len(keys) > len(pod_set.layout.spec) + 1 and len(follow(pod_set.cursor.data, keys[:-1])) == 1:
        keys = keys[:-1]  # leave no empty map behind
    pod_set.cursor.set(keys, terms or None)


def _without(terms: list[Any], is_ours: Callable[[Any], bool]) -> list[Any]:
    kept = []
    for term in terms:
        listed = items(term, _EXPRESSIONS)
        if (users := [each for each in listed if not is_ours(each)]) == listed:
            kept.append(term)
        elif rest := {key: value for key, value in (term | {_EXPRESSIONS: users}).items() if value}:
            kept.append(rest)
    return kept


def _holds(value: Any, wanted: Json) -> bool:
    return value == wanted or any(_holds(each, wanted) for each in mapping(value).values() or items(value))
