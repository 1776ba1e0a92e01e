"""Pod sets as Kueue counts them, and how two versions of them compare."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from handlers.core.template.template import Template, by_name
from handlers.kube.quantity import by_value
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import dig, mapping

# Kueue makes this template when it starts a RayJob that has none, so its coming and going changes nothing.
SUBMITTER = "submitter"


class Verdict(StrEnum):
    UNCHANGED = "unchanged"
    DOWNSIZED = "downsized"
    UPSIZED = "upsized"
    RESHAPED = "reshaped"


@dataclass(slots=True)
class Difference:
    counts: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Old and new, where they differ."""
    reshaped: list[str] = field(default_factory=list)
    """Pod sets whose containers differ."""
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    reordered: bool = False

    @property
    def verdict(self) -> Verdict:
        if self.reshaped or self.added or self.removed or self.reordered:
            return Verdict.RESHAPED
        if any(new > old for old, new in self.counts.values()):
            return Verdict.UPSIZED
        return Verdict.DOWNSIZED if self.counts else Verdict.UNCHANGED

    @property
    def changes(self) -> list[str]:
        return [
            *(f"pod set {quoted(name)} goes from {old} to {new}" for name, (old, new) in self.counts.items()),
            *(f"pod set {quoted(name)} has changed containers" for name in self.reshaped),
            *(f"pod set {quoted(name)} is added" for name in self.added),
            *(f"pod set {quoted(name)} is removed" for name in self.removed),
            *(["the pod sets change order"] if self.reordered else []),
        ]


def difference(old_templates: list[Template], new_templates: list[Template]) -> Difference:
    old, new = by_name(old_templates), by_name(new_templates)
    both = [name for name in new if name in old]
    found = Difference(
        added=[name for name in new if name not in old and name != SUBMITTER],
        removed=[name for name in old if name not in new and name != SUBMITTER],
        reordered=_listed(old, new) != _listed(new, old),
    )
    for name in both:
        before, after = old[name].count, new[name].count
        if before is not None and after is not None and before != after:
            found.counts[name] = before, after
        shapes = _shape(old[name]), _shape(new[name])
        if shapes[0] != shapes[1] and _canonical(shapes[0]) != _canonical(shapes[1]):
            found.reshaped.append(name)
    return found


def _listed(templates: dict[str, Template], others: dict[str, Template]) -> list[str]:
    """The shared names that stand in a list: Kueue matches those by position. A map's order means nothing."""
    return [name for name, t in templates.items() if name in others and t.cursor.pointer[-1:].isdigit()]


def _shape(template: Template) -> dict[str, Any]:
    return {keys[-1]: dig(template.cursor.data, *keys) for keys in template.layout.shape}


def resources_of(template: Template) -> dict[str, Any]:
    """All that a Pod of this template would use, comparable by value."""
    shape = {key: value for key, value in _shape(template).items() if key == "resources"}
    for key in ("resources", "resourceClaims"):
        shape[f"pod/{key}"] = dig(template.cursor.data, *template.layout.spec, key)
    for container in template.containers:
        if resources := _canonical(mapping(container.cursor.data, container.resources)):
            shape[f"{container.role}/{container.name}"] = resources
    return _canonical(shape) or {}


def _canonical(value: Any, key: str = "") -> Any:
    """What is left after a round trip through Go's types: no empty values, quantities by value."""
    if isinstance(value, dict):
        if key in ("limits", "requests"):
            return by_value(value)
        if "divisor" in value:
            value = value | by_value({"divisor": value["divisor"]})
        return {k: kept for k, child in value.items() if (kept := _canonical(child, k))}
    if isinstance(value, list):
        if key == "env":  # the last of a name wins
            value = list({str(dig(variable, "name")): variable for variable in value}.values())
        return [_canonical(item) for item in value]
    return value
