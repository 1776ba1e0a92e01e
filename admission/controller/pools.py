"""Ride out the time in which a DRA driver publishes a Node's ResourceSlices again.

It replaces them one by one, and a kubelet that restarts deletes them all. Neither means that the cards have gone.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

from admission.inventory.devices import PoolPart, Unknown, published_gpus

REPUBLISHING = 60.0
"""Seconds for which a Node's last whole pools stand in. A driver waits 30 before it replaces what was deleted."""
FIRST_SIGHT = 5.0
"""Seconds after the start, in which a half-published pool may be one that the controller before this one counted."""


class SteadyPools:
    def __init__(self, driver: str) -> None:
        self._driver = driver
        self._whole: dict[str, list[PoolPart]] = {}
        self._broken_since: dict[str, float] = {}
        self._began: float | None = None
        self.is_too_early = False
        """Whether the last answer lacks cards of which nothing can be known yet."""

    def parts(self, nodes: Collection[str], published: Iterable[PoolPart], now: float) -> list[PoolPart]:
        by_node: dict[str, list[PoolPart]] = defaultdict(list)
        for part in published:
            if part.driver == self._driver:
                by_node[part.node].append(part)
        self._began = now if self._began is None else self._began
        self.is_too_early = False
        whole, broken_since = {}, {}
        for node in nodes:
            parts, last = by_node[node], self._whole.get(node)
            if parts == last or _is_whole(parts):
                whole[node] = parts
            elif last:
                broken_since[node] = self._broken_since.get(node, now)
                if now - broken_since[node] < REPUBLISHING:
                    whole[node] = last
            elif parts:
                self.is_too_early |= now - self._began < FIRST_SIGHT
        self._whole, self._broken_since = whole, broken_since
        return [part for node in nodes for part in whole.get(node, by_node[node])]


def _is_whole(parts: list[PoolPart]) -> bool:
    try:
        return bool(published_gpus(parts))
    except Unknown:
        return False
