"""Which taints belong to a pool, which is all the Nodes of one GPU model, and which set a Node apart from it.

The flavor's `nodeTaints` are the memory of what the pool's taints are. They stay while Nodes have them, so a Node that
joins before it is tainted changes nothing. One goes when it has been taken off as many Nodes as still have it, which is
how a quarantine ends that had spread to the whole pool.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from admission.inventory.flavors import StoredFlavor
from admission.inventory.nodes import Node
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


def pool_of(nodes: Sequence[Node], flavor: StoredFlavor | None) -> Pool:
    """`nodes` are all of the model, in service or not."""
    tolerations = _tolerations(nodes, flavor.tolerations if flavor else ())
    known = frozenset(taint for taint in (flavor.taints if flavor else ()) if taint.meaning is Meaning.OTHER)
    if not nodes:
        return Pool(known, tolerations)
    on_each = [_untolerated(node, tolerations) for node in nodes]
    kept = frozenset(taint for taint in known if _is_kept(taint, nodes))
    if flavor and any(taints <= kept for taints in on_each):
        return Pool(kept, tolerations)
    counts = Counter(on_each)
    return Pool(min(counts, key=lambda taints: (-counts[taints], len(taints), sorted(taints))), tolerations)


def _untolerated(node: Node, tolerations: Sequence[Json]) -> frozenset[Taint]:
    return frozenset(each for each in node.tainted(Meaning.OTHER) if not any(map(each.is_tolerated_by, tolerations)))


def _is_kept(taint: Taint, nodes: Sequence[Node]) -> bool:
    having = sum(taint in node.taints for node in nodes)
    rid_of_it = sum(taint not in node.taints and str(taint) in node.last_seen.taints for node in nodes)
    return having > rid_of_it


def _tolerations(nodes: Sequence[Node], stored: Sequence[Json]) -> list[Json]:
    """The flavor's own, less any that would let a Pod onto an unfit Node, and one for each taint that says "GPUs"."""
    taints = sorted({taint for node in nodes for taint in node.taints})
    unfit = [taint for taint in taints if taint.meaning not in _TOLERABLE]

    def is_safe(toleration: Json) -> bool:
        named = Taint(text(toleration, "key"), text(toleration, "value"), "NoSchedule")
        is_for_unfit = any(taint.is_tolerated_by(toleration) for taint in unfit)
        return bool(named.key) and named.meaning in _TOLERABLE and not is_for_unfit

    kept = [toleration for toleration in stored if is_safe(toleration)]
    for taint in taints:
        if taint.meaning is Meaning.HAS_GPUS and not any(map(taint.is_tolerated_by, kept)):
            exact = {"key": taint.key, "operator": "Equal", "value": taint.value, "effect": taint.effect}
            kept.append({name: value for name, value in exact.items() if value})
    return kept
