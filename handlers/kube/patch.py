"""Edit an object while recording the patch."""

from collections.abc import Iterable
from typing import Any

from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, Keys, follow, items

MOST_ITEMS = 2048
"""In any one list or map that is searched. A Cursor costs a hundred times the three bytes of an empty map."""


class FieldError(Exception):
    """A field that cannot be worked on. Its arguments are the field's path, the cause and the remedy."""


class TooMany(FieldError):
    def __init__(self, path: str, most: int, things: str) -> None:
        super().__init__(path, f"has more than {most:,} {things}", "split it into several workloads")


def _escape(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


def _index(key: str, length: int) -> list[int]:
    return [int(key)] if key.isascii() and key.isdigit() and len(key) < 10 and int(key) < length else []


def _nest(keys: Keys, leaf: Json) -> Json:
    nested = leaf.copy()
    for key in keys[::-1]:
        nested = {key: nested}
    return nested


class Cursor:
    """A map inside the object under review. Every edit changes it in place and appends an operation to `ops`.

    `keys` are plain field names from this cursor to a map below it, which need not exist yet.
    """

    __slots__ = ("data", "ops", "pointer")

    def __init__(self, data: Json, pointer: str, ops: list[Json]) -> None:
        self.data = data
        self.pointer = pointer
        self.ops = ops

    def find(self, pattern: Keys) -> list["Cursor"]:
        """The maps at `pattern`, where `*` is every list item or map value."""
        found: list[tuple[Any, str]] = [(self.data, self.pointer)]
        for key in pattern:
            below: list[tuple[Any, str]] = []
            for value, pointer in found:
                if key == "*" and isinstance(value, dict | list) and len(below) + len(value) > MOST_ITEMS:
                    raise TooMany(Cursor({}, pointer, []).path(), MOST_ITEMS, "entries")
                if isinstance(value, dict):
                    for name in value if key == "*" else (key,):
                        below.append((value.get(name), f"{pointer}/{_escape(name)}"))
                elif isinstance(value, list):
                    for index in range(len(value)) if key == "*" else _index(key, len(value)):
                        below.append((value[index], f"{pointer}/{index}"))
            found = below
        return [Cursor(value, pointer, self.ops) for value, pointer in found if isinstance(value, dict)]

    def at(self, keys: Keys) -> "Cursor | None":
        data = follow(self.data, keys)
        return Cursor(data, "/".join((self.pointer, *keys)), self.ops) if isinstance(data, dict) else None

    def each(self, key: str) -> list["Cursor"]:
        """The maps in the list under `key`."""
        cursors = []
        if isinstance(found := self.data.get(key), list):
            if len(found) > MOST_ITEMS:
                raise TooMany(self.path(key), MOST_ITEMS, "entries")
            for index, item in enumerate(found):
                if isinstance(item, dict):
                    cursors.append(Cursor(item, f"{self.pointer}/{key}/{index}", self.ops))
        return cursors

    def update(self, keys: Keys, values: Json, drop: Iterable[str] = ()) -> None:
        """Make the map at `keys` hold `values` and none of `drop`. A map that this empties is removed."""
        data = follow(self.data, keys)
        if not isinstance(data, dict):
            if values:
                self._create(keys, values)
            return
        ops, pointer = self.ops, "/".join((self.pointer, *keys))
        for key, value in values.items():
            if data.get(key) != value:
                data[key] = value
                ops.append({"op": "add", "path": f"{pointer}/{_escape(key)}", "value": value})
        for key in drop:
            if key in data and key not in values:
                del data[key]
                if data or not keys:
                    ops.append({"op": "remove", "path": f"{pointer}/{_escape(key)}"})
                else:
                    del follow(self.data, keys[:-1])[keys[-1]]
                    ops.append({"op": "remove", "path": pointer})

    def _create(self, keys: Keys, values: Json) -> None:
        parent, depth = self.data, 0
        while isinstance(child := parent.get(keys[depth]), dict):
            parent, depth = child, depth + 1
        way, rest = keys[: depth + 1], keys[depth + 1 :]
        if child is not None:
            raise self._mistyped(way, child, "a map")
        # Built twice: later edits to the object must not show in this operation.
        parent[keys[depth]] = _nest(rest, values)
        self.ops.append({"op": "add", "path": "/".join((self.pointer, *way)), "value": _nest(rest, values)})

    def set(self, keys: Keys, value: Any) -> None:
        """Set the field at `keys`; None removes it."""
        holder, key = follow(self.data, keys[:-1]), keys[-1]
        if not isinstance(holder, dict):
            if value is not None:
                self._create(keys[:-1], {key: value})
        elif holder.get(key) != value:
            pointer = "/".join((self.pointer, *keys[:-1], _escape(key)))
            if value is None:
                del holder[key]
                self.ops.append({"op": "remove", "path": pointer})
            else:
                holder[key] = value
                self.ops.append({"op": "add", "path": pointer, "value": value})

    def extend(self, keys: Keys, more: list[Any]) -> None:
        """Add to the end of the list at `keys`."""
        present = follow(self.data, keys)
        if present is None or not more:
            self.update(keys[:-1], {keys[-1]: more} if more else {})
        elif isinstance(present, list):
            follow(self.data, keys[:-1])[keys[-1]] = present + more  # a new list: an operation may hold the old one
            self.ops += [{"op": "add", "path": "/".join((self.pointer, *keys, "-")), "value": item} for item in more]
        else:
            raise self._mistyped(keys, present, "a list")

    def include(self, keys: Keys, item: Any) -> None:
        if item not in items(self.data, *keys):
            self.extend(keys, [item])

    def path(self, *keys: str) -> str:
        """The field path of `keys`, as the API server writes it in its own errors."""
        steps = [step.replace("~1", "/").replace("~0", "~") for step in self.pointer.split("/")[1:]]
        parts = (f".{s}" if s.isascii() and s.isidentifier() else f"[{quoted(s)[1:-1]}]" for s in (*steps, *keys))
        return "".join(parts).removeprefix(".")

    def _mistyped(self, keys: Keys, found: Any, wanted: str) -> FieldError:
        return FieldError(self.path(*keys), f"is {quoted(found)}", f"make it {wanted}")
