"""`pack`: have Pods with slices prefer the Nodes that hold such Pods already, which keeps other Nodes' cards whole.

A service must outlive a Node. So two replicas of each ReplicaSet or StatefulSet are a pair that shuns each other, and
the rest pack. The scheduler scores Pods one at a time, so it parts even a pair that was made at one moment. Replicas
that are reviewed at one moment may all join the pair, which costs only some packing.
"""

import re

from handlers.core.facts import PACKED_PODS
from handlers.core.review.review import Review
from handlers.kube.names import HOST_NAME, PACKED
from handlers.kube.unstructured import Json, mapping, text

_OWN_PLACING = ("topologySpreadConstraints", "nodeName")
_OWN_AFFINITY = ("podAffinity", "podAntiAffinity")
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
# The scheduler adds the weights up over a Node's Pods. The other of a pair outweighs 56 slices, which fill eight cards.
_DRAWN, _SHUNNED = 1, 100
_PAIR = 2
_UID = re.compile(r"[0-9a-f][-0-9a-f]{0,61}[0-9a-f]")
_WORKER_INDEX = "leaderworkerset.sigs.k8s.io/worker-index"


def apply(review: Review) -> None:
    """For a new Pod that has slices."""
    spec = mapping(review.object, "spec")
    affinity = mapping(spec, "affinity")
    # Not even the label: the scheduler also draws a Pod towards those whose terms it matches.
    if any(map(spec.get, _OWN_PLACING)) or any(map(affinity.get, _OWN_AFFINITY)):
        return
    pair = _pair_to_join(review)
    review.root.set(("metadata", "labels", PACKED), pair or "true")
    packed = {"labelSelector": {"matchExpressions": [{"key": PACKED, "operator": "Exists"}]}, "namespaceSelector": {}}
    _prefer(review, "podAffinity", _DRAWN, packed)
    if pair:
        _prefer(review, "podAntiAffinity", _SHUNNED, {"labelSelector": {"matchLabels": {PACKED: pair}}})


def _prefer(review: Review, rule: str, weight: int, term: Json) -> None:
    weighted = {"weight": weight, "podAffinityTerm": term | {"topologyKey": HOST_NAME}}
    review.root.set(("spec", "affinity", rule, _PREFERRED), [weighted])


def _pair_to_join(review: Review) -> str:
    """The UID of a replica's owner, while fewer than two of its live Pods are labelled with that."""
    if text(review.owner, "kind") not in ("ReplicaSet", "StatefulSet"):
        return ""
    if review.labels.get(_WORKER_INDEX, "0") != "0":  # a leader's workers fail with it anyway
        return ""
    if not _UID.fullmatch(uid := text(review.owner, "uid")):  # it goes into a label and a selector
        return ""
    return uid if (review.fact(PACKED_PODS, uid) or 0) < _PAIR else ""
