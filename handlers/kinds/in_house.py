"""Kinds that the settings declare."""

from collections.abc import Iterable
from itertools import combinations

from handlers.core.settings import InHouseKind, SettingsError
from handlers.core.template.kind import Kind, ManagedBy, PodTemplates, keys, number
from handlers.kube.patch import Cursor
from handlers.kube.unstructured import text


def in_house(declarations: Iterable[InHouseKind], built_in: Iterable[Kind]) -> list[Kind]:
    taken = {(kind.api_version, name) for kind in built_in for name in (kind.name, kind.plural)}
    kinds = []
    for index, declared in enumerate(declarations):
        for key, name in (("kind", declared.kind), ("plural", declared.plural)):
            if (declared.api_version, name) in taken:
                raise SettingsError(("kinds", index, key), f"{declared.api_version} {name} is handled already")
            taken.add((declared.api_version, name))
        _check_templates(declared, index)
        field = declared.managed_by
        kinds.append(
            Kind(
                declared.api_version,
                declared.kind,
                declared.plural,
                tuple(map(_templates, declared.templates)),
                managed_by=ManagedBy(keys(field.path), field.native) if field else None,
            )
        )
    return kinds


def _check_templates(declared: InHouseKind, index: int) -> None:
    if not declared.templates and not declared.managed_by:
        raise SettingsError(("kinds", index, "templates"), "give at least one path, or managedBy")
    for (_, first), (position, second) in combinations(enumerate(declared.templates), 2):
        if all(a == b or "*" in (a, b) for a, b in zip(keys(first), keys(second), strict=False)):
            raise SettingsError(("kinds", index, "templates", position), f"{second} overlaps {first}")


def _templates(pattern: str) -> PodTemplates:
    """By convention a template's `name` and `replicas` stand beside it."""
    at, _, last = pattern.rpartition(".")
    if last == "*":
        at, last = pattern, ""

    def name(cursor: Cursor) -> str:
        path = cursor.path(*keys(last)).removeprefix("spec.").removesuffix(".template")
        parent, index, _ = path.rpartition("[")
        own = text(cursor.data, "name")
        return f"{parent}[{own}]{'' if last == 'template' else last}" if index and own else path

    return PodTemplates(at, last, name=name, count=lambda group: number(group, "replicas", default=None))
