"""What the scheduler goes by besides devices, and the budgets that limit disruption."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import orjson

from admission.inventory.kueue_config import requirements_of
from admission.inventory.nodes import Node
from admission.inventory.queues import amount_of
from admission.inventory.workloads import Amounts, shared
from handlers.kube.objects import has_ended
from handlers.kube.selectors import NODE_SELECTOR_TERMS, could_select, matches
from handlers.kube.unstructured import Json, dig, items, mapping, text

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


class Constraints(NamedTuple):
    """What narrows the Nodes that a Pod can go to."""

    written: bytes
    """Its node selector, required node affinity and tolerations, as JSON."""
    is_about_other_pods: bool
    """Whether it has a rule on where other Pods are, or a host port."""
    has_more: bool
    """Whether it has such a rule, or another that is not followed here, such as a volume's zone."""

    def allow(self, node: Node) -> bool:
        spec = _parsed(self.written)
        is_tolerated = all(any(map(taint.is_tolerated_by, spec["tolerations"])) for taint in node.taints)
        return is_tolerated and could_select(spec, lambda key: [node.labels.get(key)])


class Booking(NamedTuple):
    """What any Pod takes of its Node, or will take of one."""

    node: str
    requests: Amounts


class Budget(NamedTuple):
    """A PodDisruptionBudget."""

    requirements: list[Json] | None
    """None selects no Pod."""
    allowed: int

    def covers(self, labels: Mapping[str, str]) -> bool:
        return self.requirements is not None and matches(labels, self.requirements)


_parsed = lru_cache(maxsize=1024)(orjson.loads)


def read_constraints(pod: Json) -> Constraints:
    spec = mapping(pod, "spec")
    terms = items(spec, *NODE_SELECTOR_TERMS)
    written = {
        "nodeSelector": mapping(spec, "nodeSelector"),
        "affinity": {"nodeAffinity": {_REQUIRED: {"nodeSelectorTerms": terms}}},
        "tolerations": items(spec, "tolerations"),
    }
    is_about_others = (
        any(items(spec, "affinity", kind, _REQUIRED) for kind in ("podAffinity", "podAntiAffinity"))
        or any(each.get("whenUnsatisfiable") == "DoNotSchedule" for each in items(spec, "topologySpreadConstraints"))
        or any(port.get("hostPort") for container in items(spec, "containers") for port in items(container, "ports"))
    )
    has_volumes = any(each.keys() & {"persistentVolumeClaim", "ephemeral"} for each in items(spec, "volumes"))
    has_more = is_about_others or has_volumes or any(items(term, "matchFields") for term in terms)
    constraints: Constraints = shared(Constraints(orjson.dumps(written), is_about_others, has_more))
    return constraints


def read_booking(pod: Json) -> Booking:
    """As the scheduler counts: a sidecar runs beside all that starts after it, and an init container by itself."""
    spec, running, peak = mapping(pod, "spec"), Counter[str](), Counter[str]()
    for container in items(spec, "initContainers"):
        peak |= running + _amounts(container, "resources", "requests")
        if container.get("restartPolicy") == "Always":
            running += _amounts(container, "resources", "requests")
    for container in items(spec, "containers"):
        running += _amounts(container, "resources", "requests")
    total = Counter({**(peak | running), **_amounts(spec, "resources", "requests"), "pods": 1})
    requests = () if has_ended(pod) else tuple(sorted((total + _amounts(spec, "overhead")).items()))
    booking: Booking = shared(Booking(text(spec, "nodeName"), requests))
    return booking


def read_budget(budget: Json) -> Budget:
    selector = dig(budget, "spec", "selector")
    is_current = (dig(budget, "status", "observedGeneration") or 0) >= (dig(budget, "metadata", "generation") or 0)
    allowed = dig(budget, "status", "disruptionsAllowed") if is_current else 0
    return Budget(None if selector is None else requirements_of(selector), allowed or 0)


def _amounts(holder: Json, *keys: str) -> Counter[str]:
    return Counter({name: amount_of(name, amount) for name, amount in mapping(holder, *keys).items()})
