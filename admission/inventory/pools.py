"""Which taints belong to a pool, which is all the Nodes of one GPU model, and which set a Node apart from it.

The flavor's `nodeTaints` are the memory of what the pool's taints are, so a Node that joins before it is tainted
changes nothing. A taint stops being the pool's when as many Nodes lack it as have it, not counting those that have just
joined. That is how a quarantine ends that had spread to the whole pool.

Kueue 0.19 lets nobody change the tolerations of a topology-aware flavor. There, a taint that they miss is
like any other.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from admission.inventory.flavors import StoredFlavor
from admission.inventory.nodes import Node
from admission.inventory.states import GRACE
from admission.inventory.taints import Meaning, Taint
from handlers.kube.unstructured import Json, text

_TOLERABLE = (Meaning.HAS_GPUS, Meaning.OTHER)


class Pool(NamedTuple):
    taints: frozenset[Taint] = frozenset()
    """Those that a workload must tolerate by itself."""
    tolerations: Sequence[Json] = ()
    """Those that Kueue adds to the Pods."""

    def strays_on(self, node: Node) -> frozenset[Taint]:
        return _untolerated(node, self.tolerations) - self.taints


def empty_pool(flavor: StoredFlavor | None) -> Pool:
    """The pool of a model that has no Node, as its flavor remembers it."""
    if not flavor:
        return Pool()
    if flavor.is_topology_aware:
        return Pool(frozenset(taint for taint in flavor.taints if taint.meaning in _TOLERABLE), flavor.tolerations)
    taints = frozenset(taint for taint in flavor.taints if taint.meaning is Meaning.OTHER)
    return Pool(taints, [each for each in flavor.tolerations if _is_safe(each, ())])


def pool_of(nodes: Sequence[Node], flavor: StoredFlavor | None, now: datetime) -> Pool:
    """`nodes` are all of the model, in service or not."""
    tolerations = flavor.tolerations if flavor else ()
    if not flavor or not flavor.is_topology_aware:
        tolerations = _tolerations(nodes, tolerations)
    on_each = [_untolerated(node, tolerations) for node in nodes]
    kept = frozenset(taint for taint in empty_pool(flavor).taints if _is_kept(taint, nodes, now))
    if flavor and any(taints <= kept for taints in on_each):
        return Pool(kept, tolerations)
    counts = Counter(on_each)
    return Pool(min(counts, key=lambda taints: (-counts[taints], len(taints), sorted(taints))), tolerations)


def _untolerated(node: Node, tolerations: Sequence[Json]) -> frozenset[Taint]:
    taints = (each for each in node.taints if each.meaning in _TOLERABLE)
    return frozenset(each for each in taints if not any(map(each.is_tolerated_by, tolerations)))


def _is_kept(taint: Taint, nodes: Sequence[Node], now: datetime) -> bool:
    having = sum(taint in node.taints for node in nodes)
    return having > sum(taint not in node.taints and now - node.created >= GRACE for node in nodes)


def _tolerations(nodes: Sequence[Node], stored: Sequence[Json]) -> list[Json]:
    """The flavor's own, and one for each taint that says "GPUs". One that is too wide is narrowed to the pool."""
    counts = Counter(taint for node in nodes for taint in node.taints)
    kept = [each for each in stored if _is_safe(each, counts) and not _is_for_any_nvidia_value(each)]
    for taint in sorted(counts):
        was_tolerated = any(map(taint.is_tolerated_by, stored))
        is_pools = taint.meaning is Meaning.OTHER and 2 * counts[taint] > len(nodes)
        is_due = taint.meaning is Meaning.HAS_GPUS or (was_tolerated and is_pools)
        if is_due and not any(map(taint.is_tolerated_by, kept)):
            exact = {"key": taint.key, "operator": "Equal", "value": taint.value, "effect": taint.effect}
            kept.append({name: value for name, value in exact.items() if value})
    return kept


def _is_safe(toleration: Json, taints: Iterable[Taint]) -> bool:
    """Whether it lets no Pod onto a Node that is out of service."""
    named = Taint(text(toleration, "key"), text(toleration, "value"), "NoSchedule")
    covered = [named, *(taint for taint in taints if taint.is_tolerated_by(toleration))]
    return bool(named.key) and all(taint.meaning in _TOLERABLE for taint in covered)


def _is_for_any_nvidia_value(toleration: Json) -> bool:
    """Health checks use NVIDIA's keys too."""
    return text(toleration, "key").startswith("nvidia.com/") and text(toleration, "operator") == "Exists"
