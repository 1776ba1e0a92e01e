"""The controller's reconcilers over a list of objects, with a clock that a test moves.

It stands in for an API server only so that minutes can pass at once. Nothing here admits or places a job: a test says
where each Pod is. e2e/test_following.py has the real Kueue and scheduler.
"""

import asyncio
import copy
import itertools
from datetime import UTC, datetime, timedelta

import msgspec

from admission.controller.node_summaries import NodeSummaries
from admission.controller.nodes import Nodes
from admission.controller.quotas import TeamQuotas
from admission.controller.reconciler import Pass
from admission.controller.repairs import Repairs
from admission.inventory.queues import read_queue
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import with_context
from handlers import Context, Settings
from handlers.gpu.compute import compute_resources
from handlers.gpu.profile import parse_profile
from tests.support.doctor import A100, H100, target
from tests.support.gpu_nodes import driver_slices, labelled_node
from tests.support.queues import kueue
from tests.support.workloads import MEM

CARDS = {H100: {}, A100: {"product": A100, "gb": 40, "mib": 40960}}


def merged(stored, patch):
    if not isinstance(patch, dict):
        return patch
    made = (stored or {}) | {key: merged((stored or {}).get(key), value) for key, value in patch.items()}
    return {key: value for key, value in made.items() if value is not None}


class Site:
    def __init__(self, **settings):
        self.settings = {"backend": "dra"} | settings
        self.now, self.objects, self.events, self.writes = datetime.now(UTC), {}, [], []
        self._numbers, self._digests = itertools.count(), {}

    def add(self, *objects, namespace=""):
        for obj in objects:
            name = obj["metadata"]["name"]
            obj["metadata"] |= {"uid": f"{obj['kind']}-{name}", "resourceVersion": "1", "namespace": namespace}
            plural = obj["kind"].lower() + ("es" if obj["kind"].endswith("s") else "s")
            self.objects[plural, name] = obj

    def edit(self, plural, name, patch):
        self.objects[plural, name] = merged(self.objects[plural, name], patch)

    def remove(self, plural, prefix):
        self.objects = {k: v for k, v in self.objects.items() if k[0] != plural or not k[1].startswith(prefix)}

    def add_node(self, name, cards=2, model=H100, is_published=True, **node):
        made = labelled_node(name, **node)
        made["metadata"]["creationTimestamp"] = (self.now + timedelta(milliseconds=next(self._numbers))).isoformat()
        self.add(made)
        if is_published:
            self.publish(name, cards, model)

    def publish(self, name, cards=2, model=H100):
        self.add(*driver_slices(name, cards, **CARDS[model]))

    def remove_node(self, name):
        del self.objects["nodes", name]
        self.remove("resourceslices", f"{name}-")

    def taint(self, name, *taints):
        self.edit("nodes", name, {"spec": labelled_node(name, taints=taints)["spec"]})

    def cordon(self, name, is_cordoned=True):
        self.edit("nodes", name, {"spec": {"unschedulable": is_cordoned}})

    def team(self, name, share="1", **annotations):
        if ("clusterqueues", name) not in self.objects:
            self.add(kueue("ClusterQueue", name, cohortName="all"))
            self.add(kueue("LocalQueue", name, clusterQueue=name), namespace=name)
        wanted = {f"slicetoll.io/{key}": value for key, value in ({"share": share} | annotations).items()}
        self.edit("clusterqueues", name, {"metadata": {"annotations": wanted}})

    def run(self, team, profile, *nodes, cpu=1, model=H100, is_plain_pod=False):
        """An admitted Workload, with a Pod on each Node. A Pod on None is unschedulable. Gives its name."""
        name, usage = f"job-{next(self._numbers):03}.", self._amounts(profile, len(nodes), cpu)
        assignment = {"name": "main", "count": len(nodes), "resourceUsage": usage}
        assignment["flavors"] = dict.fromkeys(usage, model.lower())
        workload = kueue("Workload", name, queueName=team, podSets=[{"name": "main", "count": len(nodes)}], priority=7)
        self.add(
            workload | {"status": {"admission": {"clusterQueue": team, "podSetAssignments": [assignment]}}},
            namespace=team,
        )
        for index, node in enumerate(nodes):
            metadata = {"name": f"{name}{index}", "labels": {"kueue.x-k8s.io/podset": "main"}}
            metadata["annotations"] = {"kueue.x-k8s.io/workload": name}
            metadata["ownerReferences"] = [] if is_plain_pod else [{"uid": "owner", "controller": True}]
            status = {"conditions": [{"type": "PodScheduled", "status": str(bool(node))}]}
            pod = {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": metadata,
                "spec": {"nodeName": node},
                "status": status,
            }
            self.add(pod, namespace=team)
        return name

    def wait(self, team, profile, pods=1, cpu=1, model=H100):
        """A Workload that Kueue has found no quota for. Gives its name."""
        name, said = f"job-{next(self._numbers):03}.", f"insufficient unused quota for {MEM} in flavor {model.lower()}"
        status = {"conditions": [{"type": "QuotaReserved", "status": "False", "message": f"{said}, 1 more needed"}]}
        status["resourceRequests"] = [{"name": "main", "resources": self._amounts(profile, pods, cpu)}]
        self.add(kueue("Workload", name, queueName=team) | {"status": status}, namespace=team)
        return name

    def end(self, job):
        self.remove("workloads", job)
        self.remove("pods", job)

    def _amounts(self, name, pods, cpu):
        profile = parse_profile(name)
        each = {MEM: profile.gb, "cpu": cpu} | compute_resources(profile.compute)
        return {resource: amount * pods for resource, amount in each.items() if amount}

    def settle(self, **later):
        """Move the clock, and make passes until none writes. Each is by a new controller, which remembers nothing."""
        self.now += timedelta(**later)
        context = Context(msgspec.convert(self.settings, Settings))
        for _ in range(5):
            written = len(self.writes)
            for reconciler in (Nodes(context, False), TeamQuotas(), Repairs(), NodeSummaries()):
                parts = {source: self._read(source, context) for source in reconciler.sources}
                snapshot = Snapshot(context.settings, parts, now=self.now)
                asyncio.run(reconciler.reconcile(Pass(reconciler.name, self, snapshot)))
            if len(self.writes) == written:
                return self.gb()
        raise AssertionError(f"the controller does not come to rest: {self.writes[-6:]}")

    def _read(self, source, context):
        found = {}
        for (plural, name), obj in self.objects.items():
            if plural == source.plural:
                if self._digests.get((source, name), [None])[0] is not obj:
                    self._digests[source, name] = obj, with_context(source, context).digest(obj)
                found[obj["metadata"].get("namespace", ""), name] = self._digests[source, name][1]
        return found

    def queues(self):
        return {name: read_queue(obj) for (plural, name), obj in self.objects.items() if plural == "clusterqueues"}

    def gb(self, model=H100, resource=MEM):
        """Each team's nominal quota, in the order in which they were added."""
        return [queue.nominal(model.lower())[resource] for queue in self.queues().values()]

    def flavor(self, model=H100):
        return self.objects["resourceflavors", model.lower()]

    def spec(self, job):
        return self.objects["workloads", job]["spec"]

    def warnings(self, reason):
        return [*dict.fromkeys(e["note"] for e in self.events if (e["type"], e["reason"]) == ("Warning", reason))]

    def target(self):
        """For doctor's checks."""
        return target(*self.objects.values(), now=self.now, **self.settings)

    # As the API.

    def _key(self, path):
        return tuple(path.removesuffix("/status").split("/")[-2:])

    async def get(self, path):
        return self.objects.get(self._key(path))

    async def patch(self, path, patch, dry_run):
        self.writes.append((path, patch))
        self.edit(*self._key(path), copy.deepcopy(patch))

    async def apply(self, path, obj, dry_run):
        if self._key(path) not in self.objects:
            self.add({"kind": obj["kind"], "metadata": dict(obj["metadata"])})
        await self.patch(path, obj, dry_run)

    async def create(self, path, event):
        self.events.append(event)


def busy(**node):
    """Three Nodes of two cards and three equal teams, of which `a` fills n0 and `b` fills n1."""
    site = Site()
    for index, team in enumerate("abc"):
        site.add_node(f"n{index}", **node)
        site.team(team)
    site.jobs = [site.run(team, "7g.80gb", f"n{index}") for index, team in enumerate("ab") for _ in range(2)]
    site.settle()
    assert site.settle(minutes=10) == [160, 160, 160]
    return site
