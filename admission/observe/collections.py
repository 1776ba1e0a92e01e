"""Several parts of a Snapshot may be digests of the same objects. One listing, or one watch, then serves them all."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from admission.cluster.reflector import Named
from admission.inventory.snapshot import Key
from admission.inventory.sources import with_context
from handlers import Context
from handlers.core.facts import Source


class Collection(NamedTuple):
    parts: list[Source[Any]]
    source: Source[Any]
    """Its digest is a tuple, with that of each part."""

    def split(self, items: Mapping[Key, tuple[Any, ...]]) -> dict[Source[Any], dict[Key, Any]]:
        return {part: {key: each[index] for key, each in items.items()} for index, part in enumerate(self.parts)}


def collections_of(parts: Iterable[Source[Any]], context: Context) -> list[Collection]:
    alike: dict[object, list[Source[Any]]] = defaultdict(list)
    for part in dict.fromkeys(parts):
        alike[part.group, part.versions, part.plural, part.key if isinstance(part, Named) else None].append(part)
    return [_collection(each, context) for each in alike.values()]


def _collection(parts: list[Source[Any]], context: Context) -> Collection:
    digests = [with_context(part, context).digest for part in parts]
    return Collection(parts, replace(parts[0], digest=lambda obj: tuple(digest(obj) for digest in digests)))
