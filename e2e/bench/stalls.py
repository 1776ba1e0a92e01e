"""What a Pod of several slices costs an unrelated Pod, which kube-scheduler takes next. Kueue takes no part.

The allocator is slowest on a Node that has almost enough room, so each case leaves just that much free.
"""

import time
from contextlib import ExitStack
from typing import NamedTuple

from e2e.bench.waits import Measured, pod_for
from e2e.harness import ApiError, eventually, run_slicetoll
from e2e.harness.gpus import DEVICE_CLASS, H100, dra_node
from handlers.backends.search import ENDLESS
from handlers.gpu.profile import parse_profile
from tests.support.workloads import make, template

CARDS, SMALL = 8, "1g.10gb"
SETTINGS = {"backend": "dra"}


class Case(NamedTuple):
    title: str
    containers: list
    """The slices of each."""
    free: list
    """How many of the last places are free on each card of a Node. The other cards are full."""
    fallback: str = ""


CASES = [
    Case("1 small", [{SMALL: 1}], []),
    Case("4 small", [{SMALL: 4}], [1] * 3),
    Case("6 small", [{SMALL: 6}], [1] * 5),
    Case("7 small, which fit", [{SMALL: 7}], [1] * 7),
    Case("7 small", [{SMALL: 7}], [1] * 6),
    Case("7 containers of 1 small", [{SMALL: 1}] * 7, [1] * 6),
    Case("7 whole cards", [{"7g.80gb": 7}], [7] * 6),
    Case("3 small and 1 whole card", [{SMALL: 3, "7g.80gb": 1}], [6] * 8),
    Case("4 containers, the last with a whole card", [{SMALL: 1}] * 3 + [{"7g.80gb": 1}], [6] * 8),
    Case("4 containers of 3g, else 2g, else 1g", [{"3g.40gb": 1}] * 4, [3], "2g.20gb, 1g.10gb"),
    Case("4 with media engines", [{"1g.10gb+me": 4}], [7] * 3),
    Case("3 profiles, of which the Node lacks one", [{SMALL: 1, "1g.20gb": 1, "1g.5gb": 1}], [7] * 8),
    Case("3 small and 3 that the Node lacks", [{SMALL: 3, "1g.5gb": 3}], [7] * 8),
    Case("5 with media engines", [{"1g.10gb+me": 5}], [7] * 4),
    Case("2 containers of 3 small and 1 whole card", [{SMALL: 3, "7g.80gb": 1}] * 2, [7] + [6] * 7),
    Case("8 small", [{SMALL: 8}], [1] * 7),
    Case("8 whole cards", [{"7g.80gb": 8}], [7] * 7),
    Case("10 small", [{SMALL: 10}], [2] + [1] * 7),
]


class Stall(NamedTuple):
    is_placed: bool
    scheduler_seconds: float
    """Its CPU time for both Pods."""
    wait_seconds: float
    """From submitting the unrelated Pod until it is bound."""


def measure(nodes):
    """Each case, whether the default settings allow it, and its Stall once it is allowed."""
    with Measured() as plane:
        cluster = plane.cluster
        made = [obj for index in range(nodes) for obj in dra_node(f"node-{index}", H100, CARDS)]
        for obj in (DEVICE_CLASS, *made):
            cluster.create(obj)
        with run_slicetoll(cluster, SETTINGS):
            allowed = [_is_allowed(cluster, case) for case in CASES]
        cards = [obj for obj in made if obj["kind"] == "ResourceSlice"]
        with run_slicetoll(cluster, SETTINGS | {"dra": {"maxSearchSteps": ENDLESS}}):
            _stall(plane, CASES[0], cards)  # by now the scheduler has taken in the Nodes
            for case, is_allowed in zip(CASES, allowed, strict=True):
                yield case, is_allowed, _stall(plane, case, cards)


def _pod(case):
    containers = [
        {"name": f"c{index}", "image": "x", "resources": {"limits": _limits(slices)}}
        for index, slices in enumerate(case.containers)
    ]
    pod = make("Pod", template(*containers), queue=None, name="several")
    if case.fallback:
        pod["metadata"]["annotations"] = {f"fallback.slicetoll.io/{c['name']}": case.fallback for c in containers}
    return pod


def _limits(slices):
    return {parse_profile(name).nvidia_resource: count for name, count in slices.items()}


def _is_allowed(cluster, case):
    try:
        cluster.create(_pod(case), dry_run=True)
    except ApiError as error:
        if "SlowToPlace" not in error.message:
            raise
        return False
    return True


def _fill(cluster, card, free):
    """An allocated claim on all but the last `free` places of a card."""
    spec = card["spec"]
    small = [each["name"] for each in spec["devices"] if each["attributes"].get("profile") == {"string": SMALL}]
    taken = small[: len(small) - free]
    request = {"name": "mig", "exactly": {"deviceClassName": DEVICE_CLASS["metadata"]["name"], "count": len(taken)}}
    head = {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": {"name": card["metadata"]["name"]}}
    claim = cluster.create(head | {"spec": {"devices": {"requests": [request]}}})
    source = {"request": "mig", "driver": spec["driver"], "pool": spec["pool"]["name"]}
    results = [source | {"device": name} for name in taken]
    return cluster.patch(claim, {"status": {"allocation": {"devices": {"results": results}}}}, "status")


def _stall(plane, case, cards):
    cluster = plane.cluster
    with ExitStack() as stack:
        stack.callback(eventually, lambda: not cluster.list("ResourceClaim"))
        for index, card in enumerate(cards):
            if (free := [*case.free, *[0] * CARDS][index % CARDS]) < 7:
                stack.callback(cluster.delete, _fill(cluster, card, free))

        # The gate holds the Pod until its claims exist, so that the scheduler has begun on it when the next comes.
        several = _pod(case)
        several["spec"]["schedulingGates"] = [{"name": "bench.slicetoll.io/claims"}]
        several = cluster.create(several)
        stack.callback(cluster.delete, several, gracePeriodSeconds=0)
        eventually(lambda: len(cluster.get(several)["status"].get("resourceClaimStatuses", ())) == len(case.containers))

        busy = plane.scheduler_seconds()
        cluster.patch(several, {"spec": {"schedulingGates": None}})
        began = time.monotonic()
        unrelated = cluster.create(pod_for("unrelated", None, queue=None))
        stack.callback(cluster.delete, unrelated, gracePeriodSeconds=0)
        eventually(lambda: "nodeName" in cluster.get(unrelated)["spec"], timeout=600, interval=0.01)
        wait, busy = time.monotonic() - began, plane.scheduler_seconds() - busy
        eventually(lambda: "SchedulingGated" not in str(cluster.get(several)["status"]["conditions"]))
        return Stall("nodeName" in cluster.get(several)["spec"], busy, wait)
