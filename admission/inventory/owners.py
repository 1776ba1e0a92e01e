"""Who made what, by controller references."""

from collections.abc import Iterable, Iterator

from handlers.kube.objects import controller_of, uid_of
from handlers.kube.unstructured import Json, text


class Owners:
    def __init__(self, objects: Iterable[Json]) -> None:
        self._by_uid = {uid_of(obj): obj for obj in objects}

    def above(self, obj: Json) -> Iterator[tuple[str, Json | None]]:
        """Each owner's UID, nearest first. The last comes without its object if that is of a kind we do not read."""
        seen, owner = {uid_of(obj)}, obj
        while (uid := text(controller_of(owner), "uid")) and uid not in seen:
            seen.add(uid)
            yield uid, self._by_uid.get(uid)
            owner = self._by_uid.get(uid, {})

    def known_above(self, obj: Json) -> list[Json]:
        return [owner for _, owner in self.above(obj) if owner]
