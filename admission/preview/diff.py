"""The difference between two objects as YAML lines: what changed, under the keys that lead to it."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from admission.documents.kubectl_yaml import emit
from handlers.kube.unstructured import Json

Line = tuple[str, str]
"""A sign ("+", "-" or " ") and the text."""

_ABSENT: Any = object()
_NAMES = ("name", "groupName")


def changes(before: Json, after: Json, indent: str = "") -> Iterator[Line]:
    for key in before | after:
        old, new = before.get(key, _ABSENT), after.get(key, _ABSENT)
        if old == new:
            continue
        if old and new and type(old) is type(new) and type(old) in (dict, list):
            yield " ", indent + emit({key: 0}).removesuffix(" 0\n")
            yield from changes(old, new, indent + "  ") if type(old) is dict else _items(old, new, indent)
        else:
            yield from _replaced(old, new, indent, key)


def _items(before: list[Any], after: list[Any], indent: str) -> Iterator[Line]:
    for index, (old, new) in enumerate(zip_longest(before, after, fillvalue=_ABSENT)):
        if old == new:
            continue
        if type(old) is type(new) is dict:
            name = next(({key: old[key]} for key in _NAMES if old.get(key, _ABSENT) == new.get(key)), {})
            yield from _lines(" ", [name], indent) if name else [(" ", f"{indent}- # item {index}")]
            yield from changes(old, new, indent + "  ")
        else:
            yield from _replaced(old, new, indent)


def _replaced(old: Any, new: Any, indent: str, key: str | None = None) -> Iterator[Line]:
    for sign, value in (("-", old), ("+", new)):
        if value is not _ABSENT:
            yield from _lines(sign, [value] if key is None else {key: value}, indent)


def _lines(sign: str, value: Any, indent: str) -> Iterator[Line]:
    return ((sign, indent + line) for line in emit(value).splitlines())
