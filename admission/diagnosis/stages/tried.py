"""Workloads that ask for the same, of which one can speak for the rest."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import orjson

from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import WORKLOAD_MANIFESTS
from admission.inventory.workloads import is_active, is_waiting, turn_of
from handlers.kube.objects import condition, is_true, namespace_of
from handlers.kube.unstructured import Json, dig, items, mapping, text


def held_alike(workloads: Iterable[Json]) -> list[list[Json]]:
    """In groups that ask for the same and are in the same state."""
    found: dict[object, list[Json]] = defaultdict(list)
    for each in workloads:
        state = is_active(each), is_true(each, "Evicted"), bool(dig(each, "status", "admission"))
        found[_shape(each), state].append(each)
    return [*found.values()]


def tried_in_its_place(snapshot: Snapshot, workload: Json) -> Json | None:
    """Of equal Workloads in a queue, Kueue tries only the first, and writes its reasons on that one alone."""
    state = condition(workload, "QuotaReserved")
    own = workload if text(state, "message") and state.get("reason") != "PendingEvaluation" else None
    return _first_tried(snapshot).get(_shape(workload), own)


@lru_cache(maxsize=1)
def _first_tried(snapshot: Snapshot) -> dict[bytes, Json]:
    """Of each shape, the first in turn on which Kueue has written its reasons."""
    waiting = filter(is_waiting, snapshot.known(WORKLOAD_MANIFESTS).values())
    tried = [each for each in waiting if "couldn't assign flavors" in text(condition(each, "QuotaReserved"), "message")]
    return {_shape(each): each for each in sorted(tried, key=turn_of, reverse=True)}


def _shape(workload: Json) -> bytes:
    shape = [namespace_of(workload), dig(workload, "spec", "queueName"), dig(workload, "spec", "priority")]
    for pod_set in items(workload, "spec", "podSets"):
        spec = mapping(pod_set, "template", "spec")
        containers = (*items(spec, "initContainers"), *items(spec, "containers"))
        shape += [pod_set.get("count"), *(dig(each, "resources", "requests") for each in containers)]
        shape += [dig(each, "resources", "limits") for each in containers]
        shape += [spec.get(key) for key in ("nodeSelector", "affinity", "tolerations", "overhead", "resourceClaims")]
    return orjson.dumps(shape, option=orjson.OPT_SORT_KEYS)
