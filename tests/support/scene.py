"""A cluster of H100s with jobs on chosen places, for making room. It is also the API server for the controller."""

import asyncio
import copy
import itertools
from datetime import UTC, datetime, timedelta

from admission.cluster.client import ApiError
from admission.controller.reconciler import Pass
from admission.controller.room import MakeRoom
from admission.desired.room.choice import choose
from admission.desired.room.waiters import without_a_place
from admission.inventory.clearings import HOLD, MOVABLE
from handlers.gpu.compute import compute_resources
from handlers.gpu.profile import parse_profile
from tests.support.doctor import H100, KUEUE, flavor, target, thing
from tests.support.gpu_nodes import DRIVER, driver_slices, labelled_node
from tests.support.site import merged
from tests.support.workloads import MEM

HOME, DRA = "kueue-system", "resource.k8s.io/v1"
BOTH = {"withinClusterQueue": "LowerPriority", "reclaimWithinCohort": "Any"}


class Killed(Exception):
    pass


def amounts(profiles):
    parsed = [parse_profile(name) for name in profiles]
    compute = [compute_resources(each.compute) for each in parsed]
    return {MEM: sum(each.gb for each in parsed)} | {name: sum(c[name] for c in compute) for name in compute[0]}


def request_for(name, profile):
    expression = f"device.attributes['{DRIVER}'].profile == '{profile}'"
    return {"name": name, "deviceClassName": "mig.nvidia.com", "selectors": [{"cel": {"expression": expression}}]}


class Scene:
    def __init__(self, nodes=2, cards=1, **settings):
        self.objects, self.settings, self.events = {}, {"backend": "dra"} | settings, []
        self.now, self._numbers, self.writes_left = datetime.now(UTC).replace(microsecond=0), itertools.count(), None
        self.add(flavor("h100", H100))
        for name in (f"n{index}" for index in range(nodes)):
            self.add(labelled_node(name, H100, cards, labels={"name": name}), *driver_slices(name, cards))
        self.team("a", 999)

    def add(self, *objects):
        for obj in objects:
            metadata = obj["metadata"]
            metadata |= {"uid": f"{obj['kind']}-{metadata['name']}-{next(self._numbers)}", "resourceVersion": "1"}
            self.objects[f"{obj['kind'].lower()}s", metadata["name"]] = obj
        return objects[0]

    def edit(self, plural, name, patch):
        obj = self.objects[plural, name] = merged(self.objects[plural, name], patch)
        obj["metadata"] = obj["metadata"] | {"resourceVersion": str(int(obj["metadata"]["resourceVersion"]) + 1)}

    def ago(self, **time):
        return f"{self.now - timedelta(**time):%FT%TZ}"

    def team(self, name, gb, floor=None, preemption=BOTH):
        quotas = {MEM: gb} | dict.fromkeys(compute_resources(7), 999)
        listed = {"name": "h100", "resources": [{"name": key, "nominalQuota": n} for key, n in quotas.items()]}
        spec = {"cohortName": "all", "preemption": preemption, "resourceGroups": [{"flavors": [listed]}]}
        queue = self.add(thing(KUEUE, "ClusterQueue", name, spec=spec))
        queue["metadata"]["annotations"] = {"slicetoll.io/share": "1", "slicetoll.io/min": str(floor)} if floor else {}

    def job(self, name, *pods, team="a", priority=0, is_movable=False, is_plain=False, minutes=60, cpu=1, **spec):
        """A Pod that runs is like "n0 gpu-0 3g.40gb 4". One that waits is like "7g.80gb", "1g.10gb*2" or "a|b"."""
        owner = {"kind": "Job", "name": name, "uid": name, "controller": True}
        profiles = [
            self._pod(f"{name}-{i}", each, team, None if is_plain else owner, cpu, spec) for i, each in enumerate(pods)
        ]
        usage = amounts([profile for each in profiles for profile in each])
        assigned = {"name": "main", "count": len(pods), "resourceUsage": usage, "flavors": dict.fromkeys(usage, "h100")}
        reserved = {"type": "QuotaReserved", "status": "True", "lastTransitionTime": self.ago(minutes=minutes)}
        status = {"admission": {"clusterQueue": team, "podSetAssignments": [assigned]}, "conditions": [reserved]}
        spec = {"priority": priority, "queueName": team, "podSets": [{"name": "main", "count": len(pods)}]}
        workload = self.add(thing(KUEUE, "Workload", name, team, spec=spec, status=status))
        workload["metadata"] |= {"ownerReferences": [owner], "creationTimestamp": self.ago(minutes=minutes)}
        job = self.add(thing("batch/v1", "Job", name, team))
        job["metadata"]["annotations"] = {MOVABLE: "true"} if is_movable else {}

    def _pod(self, name, written, team, owner, cpu, spec):
        spec = {"containers": [{"resources": {"requests": {"cpu": cpu}}}], "resourceClaims": [{"name": "gpu"}]} | spec
        status = {"resourceClaimStatuses": [{"resourceClaimName": name}]}
        labels = {"kueue.x-k8s.io/podset": "main", "app": name.partition("-")[0]}
        pod = self.add(thing("v1", "Pod", name, team, labels, spec=spec | {"terminationGracePeriodSeconds": 30}))
        pod["metadata"] |= {"ownerReferences": [owner] if owner else []}
        pod["metadata"]["annotations"] = {"kueue.x-k8s.io/workload": name.rpartition("-")[0]}
        claim = self.add(thing(DRA, "ResourceClaim", name, team))
        if " " in written:
            node, card, profile, place = written.split()
            pod["spec"]["nodeName"], count, choices = node, 1, [profile]
            result = {"driver": DRIVER, "pool": node, "device": self.device(node, card, profile, place)}
            claim["status"] = {"allocation": {"devices": {"results": [result]}}, "reservedFor": [pod["metadata"]]}
        else:
            profile, _, count = written.partition("*")
            choices, nodes = profile.split("|"), sum(plural == "nodes" for plural, _ in self.objects)
            refused = {"type": "PodScheduled", "status": "False", "lastTransitionTime": self.ago(seconds=11)}
            status["conditions"] = [refused | {"message": f"0/{nodes} nodes: {nodes} cannot allocate all claims."}]
        alternatives = [request_for(f"alt{i}", each) | {"count": int(count or 1)} for i, each in enumerate(choices)]
        claim["spec"] = {"devices": {"requests": [{"name": "mig", "firstAvailable": alternatives}]}}
        pod["status"] = status
        return choices[:1] * int(count or 1)

    def device(self, node, card, profile, place):
        names = (each["name"] for each in self.objects["resourceslices", f"{node}-{card}"]["spec"]["devices"])
        return next(
            n for n in names if f"-{profile.replace('.', '')}-" in n and "-me-" not in n and n.endswith(f"-{place}")
        )

    def snapshot(self):
        return target(*self.objects.values(), now=self.now, **self.settings)

    def choice(self):
        """For the first waiter: who is stopped, with whether they move. None if no room is made."""
        snapshot = self.snapshot()
        holds = next((choose(snapshot, each) for each in without_a_place(snapshot)), None)
        return {each.workload: each.is_moved for each in holds[0].victims} if holds else None

    # The controller, and those around it.

    def reconcile(self, seconds=0):
        """One pass, by a controller that remembers nothing."""
        self.now += timedelta(seconds=seconds)
        return asyncio.run(MakeRoom(HOME).reconcile(Pass("test", self, self.snapshot())))

    def holds(self):
        return [obj for obj in self.objects.values() if HOLD in obj["metadata"].get("labels", {})]

    def evicted(self):
        workloads = ((name, obj) for (plural, name), obj in self.objects.items() if plural == "workloads")
        return [name for name, obj in workloads if "Evicted" in str(obj["status"])]

    def terminate(self, pod, overdue_by=-30):
        self.edit("pods", pod, {"metadata": {"deletionTimestamp": self.ago(seconds=overdue_by)}})

    def remove(self, pod):
        self.objects.pop(("pods", pod), None), self.objects.pop(("resourceclaims", pod), None)

    def allocation(self, pod):
        return self.objects["resourceclaims", pod].get("status", {}).get("allocation")

    def _key(self, path):
        return tuple(path.removesuffix("/status").split("/")[-2:])

    def _count_a_write(self):
        if self.writes_left is not None:
            if not self.writes_left:
                raise Killed
            self.writes_left -= 1

    async def get(self, path):
        return self.objects.get(self._key(path))

    async def create(self, path, obj, dry_run=False):
        if obj["kind"] == "SelfSubjectReview":
            return {}
        self._count_a_write()
        if obj["kind"] == "Event":
            return self.events.append(obj)
        if ("resourceclaims", obj["metadata"]["name"]) in self.objects:
            raise ApiError(409, "exists", {"name": "it"})
        return self.add(copy.deepcopy(obj) | {"metadata": obj["metadata"] | {"namespace": path.split("/")[-2]}})

    async def patch(self, path, patch, dry_run):
        self._count_a_write()
        self._check(path, patch.get("metadata", {}).get("resourceVersion"))
        self.edit(*self._key(path), copy.deepcopy(patch))

    async def delete(self, path, version, dry_run):
        self._count_a_write()
        self._check(path, version)
        del self.objects[self._key(path)]

    def _check(self, path, version):
        stored = self.objects.get(self._key(path))
        if not stored or version not in (None, stored["metadata"]["resourceVersion"]):
            raise ApiError(409 if stored else 404, "changed", {"name": "it"})
