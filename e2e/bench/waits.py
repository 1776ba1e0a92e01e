"""How long Pods wait from submitting to starting, under the real Kueue and scheduler.

Time is virtual, and goes in ticks. In each tick the Pods that are due end, the cluster settles, the new Pods arrive,
and it settles again. So a wait counts only what quota and placement cost, and not how fast this machine is. Settling
takes seconds whatever the size, so every cell (a shape of Node, a load and a seed) runs side by side in one cluster,
with Nodes, a flavor and a queue of its own.

Where room is made, the controller's reconciler runs in this process, on the same virtual clock. A job that is stopped
comes back as a new Pod, as a Deployment's would, and starts its work again.
"""

import asyncio
import os
import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from itertools import count
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import msgspec

from admission.cluster.client import connect
from admission.cluster.reader import Reader
from admission.controller.reconciler import Pass
from admission.controller.repairs import Repairs
from admission.controller.room import MakeRoom
from admission.inventory.clearings import MOVABLE
from admission.observe.listing import Listing
from e2e.harness import ControlPlane, eventually, kueue_alone, run_slicetoll
from e2e.harness.gpus import DEVICE_CLASS, H100, MODELS, flavor, gpu_node, gpu_queue
from e2e.harness.kueue import API, default_settings, run_kueue
from handlers import Settings
from tests.support.workloads import container, make, template

TICKS = 5
"""In a mean job length."""
QUIET = 1.3
"""Seconds. Kueue looks at its waiting Workloads again one second after quota is freed."""
CELL = "bench.slicetoll.io/cell"
SETTINGS = {"backend": "dra", "gpus": {"models": MODELS}}
PACKED = SETTINGS | {"pack": True}
SETUPS = {
    "slicetoll": SETTINGS | {"pack": False},
    "pack": PACKED,
    "movable": PACKED,
    "priorities": PACKED,
    "kueue-alone": None,
}
MAKING_ROOM = {
    "movable": {"annotations": {MOVABLE: "true"}},
    "priorities": {"labels": {"kueue.x-k8s.io/priority-class": "high"}},
}
"""What every second job has in its metadata."""
TICK = timedelta(minutes=12)


class Cell(NamedTuple):
    cards: int
    cards_per_node: int
    load: int
    """The GB that are asked for, in per cent of the cards'."""
    seed: int

    @property
    def name(self):
        return f"by{self.cards_per_node}-load{self.load}-seed{self.seed}"


class Request(NamedTuple):
    cell: Cell
    name: str
    profile: str
    arrives: int
    lasts: int


class Result(NamedTuple):
    waits: dict
    """By request, from submitting to first starting, in mean job lengths."""
    stops: dict
    """By request, how long it had run each time that it was stopped, in ticks."""


class Measured(ControlPlane):
    """It knows its scheduler's CPU time."""

    def _run(self, name, *flags):
        process = super()._run(name, *flags)
        if name == "kube-scheduler":
            self._scheduler = process
        return process

    def scheduler_seconds(self):
        fields = Path(f"/proc/{self._scheduler.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def requests_of(cell, lengths):
    """Poisson arrivals of H100 profiles, all equally likely, with geometric lengths. Every set-up gets the same."""
    draw, profiles = random.Random(f"{cell.load} {cell.seed}"), H100.profiles
    rate = cell.load / 100 * cell.cards / mean(shape.width / 8 for shape in profiles.values()) / TICKS
    clock = 0
    for number in count():
        if (clock := clock + draw.expovariate(rate)) >= lengths * TICKS:
            return
        lasts = next(ticks for ticks in count(1) if draw.random() < 1 / TICKS)
        yield Request(cell, f"pod-{number}", draw.choice([*profiles]), int(clock), lasts)


def pod_for(name, profile, queue="queue"):
    """With some CPUs, by which the scheduler spreads Pods."""
    main = container(profile)
    main["resources"]["limits"]["cpu"] = "4"
    return make("Pod", template(main), queue=queue, name=name)


def measure(setup, cells, lengths, program, progress):
    settings = SETUPS[setup]
    # No Pod ever becomes ready here, and Kueue's timeout would run on the real clock.
    gates = default_settings()["featureGates"] | {"DisableWaitForPodsReady": True}
    kueues = {"featureGates": gates} | ({} if settings else kueue_alone.kueue_settings([H100]))
    with ExitStack() as stack:
        # Kueue would validate each of its own writes, which only makes the run longer.
        plane = stack.enter_context(Measured("--disable-admission-plugins=ValidatingAdmissionWebhook"))
        cluster = plane.cluster
        for device_class in [DEVICE_CLASS] if settings else kueue_alone.device_classes([H100]):
            cluster.create(device_class)
        stack.enter_context(run_kueue(cluster, program, kueues))
        if settings:
            stack.enter_context(run_slicetoll(cluster, settings))
        for cell in cells:
            quota = H100.quota(cell.cards) if settings else kueue_alone.quota(H100, cell.cards, [H100])
            stack.enter_context(_add_cell(cluster, cell, quota))
        cluster.create({"apiVersion": API, "kind": "WorkloadPriorityClass", "metadata": {"name": "high"}, "value": 1})
        requests = [request for cell in cells for request in requests_of(cell, lengths)]
        return _play(plane, stack.enter_context(ThreadPoolExecutor(4)), requests, setup, progress)


def _add_cell(cluster, cell, quota):
    cluster.ensure_namespace(cell.name)
    for index in range(cell.cards // cell.cards_per_node):
        node, *slices = gpu_node(f"{cell.name}-{index}", H100, cell.cards_per_node)
        node["metadata"]["labels"][CELL] = cell.name
        for obj in (node, *slices):
            cluster.create(obj)
    own = flavor(model := H100._replace(flavor=cell.name))
    own["spec"]["nodeLabels"][CELL] = cell.name
    cluster.create(own)
    return gpu_queue(cluster, cell.name, {model: quota}, preemption={"withinClusterQueue": "LowerPriority"})


class Controller:
    """The reconcilers that repair Workloads and make room, some time ahead of the real clock."""

    def __init__(self, cluster, settings):
        self._kubeconfig, self._settings, self.ahead = (
            cluster.kubeconfig,
            msgspec.convert(settings, Settings),
            timedelta(),
        )

    def has_work(self):
        """Two passes, since a new hold must settle before anyone is stopped."""
        return any([asyncio.run(self._pass()), asyncio.run(self._pass())])

    async def _pass(self):
        self.ahead += timedelta(seconds=6)
        async with connect(self._kubeconfig) as api:
            snapshot = await Listing(Reader(api), self._settings).add(*MakeRoom.sources)
            snapshot = replace(snapshot, now=snapshot.now + self.ahead)
            reports = await Repairs().reconcile(Pass("bench", api, snapshot))
            reports |= await MakeRoom("kueue-system").reconcile(Pass("bench", api, snapshot))
        return any(subject.startswith("workload/") for subject in reports)


def _play(plane, pool, requests, setup, progress):
    cluster, pods, waits, arrivals = plane.cluster, {}, {}, defaultdict(list)
    started, stops = {}, defaultdict(list)
    controller = Controller(cluster, SETUPS[setup]) if setup in MAKING_ROOM else None
    for request in requests:
        arrivals[request.arrives].append(request)

    def create(request):
        pod = pod_for(f"{request.name}-{len(stops.get(request, ()))}", request.profile)
        if controller:
            owner = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": request.name}}
            uid = cluster.apply(owner, request.cell.name)["metadata"]["uid"]
            reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": request.name, "uid": uid, "controller": True}
            pod["metadata"]["ownerReferences"] = [reference]
            for key, values in MAKING_ROOM[setup].items() if int(request.name.partition("-")[2]) % 2 else ():
                pod["metadata"][key] = pod["metadata"].get(key, {}) | values
        return cluster.create(pod, request.cell.name)

    def submit(of_cell):  # in order, since a queue goes by it
        return {each: create(each) for each in of_cell}

    def note_starts(tick):
        while True:
            is_placed = _settled(plane)
            if gone := [request for request, pod in pods.items() if pod["metadata"]["uid"] not in is_placed]:
                for request in gone:
                    stops[request].append(tick - started.pop(request, tick))
                pods.update(submit(gone))
            elif not controller or not controller.has_work():
                break
        for request, pod in pods.items():
            if is_placed[pod["metadata"]["uid"]]:
                started.setdefault(request, tick)
                waits.setdefault(request, (tick - request.arrives) / TICKS)

    for tick in count():
        if controller:
            controller.ahead += TICK
        if over := [request for request, since in started.items() if tick == since + request.lasts]:
            list(pool.map(lambda pod: cluster.delete(pod, gracePeriodSeconds=0), map(pods.pop, over)))
            started = {request: since for request, since in started.items() if request not in over}
            note_starts(tick)
        if new := arrivals.pop(tick, ()):
            by_cell = ([each for each in new if each.cell == cell] for cell in {each.cell for each in new})
            for made in pool.map(submit, by_cell):
                pods |= made
            note_starts(tick)
        progress(f"tick {tick}: {len(waits)} of {len(requests)} started")
        if len(waits) == len(requests) or not (started or arrivals):
            break
    if len(waits) < len(requests):
        left = [(each["metadata"], each["status"]) for kind in ("Pod", "Workload") for each in cluster.list(kind)]
        raise RuntimeError(f"the cards are empty, and these never started: {left}")
    return Result(waits, dict(stops))


def _settled(plane):
    """Whether each Pod is bound, by its UID, once nothing is written, the scheduler rests, and all agree."""
    cluster = plane.cluster

    def look():
        def revision():  # etcd's, so any write moves it
            return cluster.request("GET", "/api/v1/namespaces", limit=1)["metadata"]["resourceVersion"]

        for pod in cluster.list("Pod"):
            if pod["metadata"].get("deletionGracePeriodSeconds"):
                cluster.delete(pod, gracePeriodSeconds=0)  # as its kubelet would
        before, busy = revision(), plane.scheduler_seconds()
        for _ in range(10):
            time.sleep(QUIET / 10)
            assert revision() == before, "objects are still being written"
        assert plane.scheduler_seconds() - busy < QUIET / 20, "the scheduler is still at work"

        pods = cluster.list("Pod")
        admitted = [pod for pod in pods if not pod["spec"].get("schedulingGates")]
        placed = [pod for pod in pods if "nodeName" in pod["spec"]]
        assert not any("deletionTimestamp" in pod["metadata"] for pod in pods), "a Pod is on its way out"
        assert all("nodeName" in pod["spec"] or "Unschedulable" in str(pod["status"]) for pod in admitted)
        claims = sum("reservedFor" in claim.get("status", {}) for claim in cluster.list("ResourceClaim"))
        statuses = [queue["status"] for queue in cluster.list("ClusterQueue")]
        reserving, pending = (
            sum(s.get(key, 0) for s in statuses) for key in ("reservingWorkloads", "pendingWorkloads")
        )
        assert len(pods) == reserving + pending, f"{len(pods)} Pods, {reserving + pending} Workloads"
        assert reserving == len(admitted), f"{reserving} Workloads hold quota for {len(admitted)} Pods"
        assert claims == len(placed), f"{claims} claims are allocated to {len(placed)} Pods"
        return [{pod["metadata"]["uid"]: "nodeName" in pod["spec"] for pod in pods}]

    return eventually(look, timeout=600, interval=0)[0]
