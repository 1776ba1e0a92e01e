"""Teams on hand-made DRA Nodes, with the real Kueue, scheduler, webhook and controller. A test plays the kubelets."""

import itertools
import json
import secrets
from collections import Counter
from contextlib import ExitStack, contextmanager

import yaml

from e2e.commands import run
from e2e.harness import ApiError, eventually
from e2e.harness.controller import run_controller
from e2e.harness.gpus import A100, DEVICE_CLASS, H100, MODELS, dra_node
from e2e.harness.kueue import API, QUOTA
from e2e.harness.pods import live_pods
from handlers.kube.quantity import parse_quantity
from tests.support.workloads import make

SETTINGS = {"backend": "dra", "pack": True, "gpus": {"models": MODELS}}
RECORD = "slicetoll.io/last-written"


@contextmanager
def running(site_class, cluster, slicetoll):
    with slicetoll(SETTINGS) as server, ExitStack() as stack:
        for model in (A100, H100):
            flavor = {"apiVersion": API, "kind": "ResourceFlavor", "metadata": {"name": model.product.lower()}}
            stack.callback(eventually, lambda flavor=flavor: not cluster.find(flavor))
            stack.callback(cluster.delete, flavor)
        stack.enter_context(cluster.temporary(DEVICE_CLASS))
        with run_controller(cluster, server) as controller:
            site = site_class(cluster, server, controller, stack)
            yield site
        site.clear()


def let_shares_settle(cluster, teams):
    """As if a minute had passed since their annotations were last edited."""
    for team in teams:
        queue = cluster.get("ClusterQueue", team)
        annotations = queue["metadata"]["annotations"]
        if RECORD in annotations and (record := json.loads(annotations[RECORD]))["since"] > "2001":
            aged = json.dumps(record | {"since": "2000-01-01T00:00:00Z"})
            test = {"op": "test", "path": "/metadata/annotations", "value": annotations}
            replace = {"op": "replace", "path": f"/metadata/annotations/{RECORD.replace('/', '~1')}", "value": aged}
            try:
                cluster.patch(queue, [test, replace])
            except ApiError as error:
                raise AssertionError(f"{team} has just changed") from error
    return True


class Teams:
    """A team's name here is short. Its namespace and ClusterQueue have a suffix, since namespaces are slow to go."""

    def __init__(self, cluster, server, controller, stack):
        self.cluster, self.server, self.controller, self.stack = cluster, server, controller, stack
        self.config, self.numbers = f"--config={server.settings_file}", itertools.count()
        self.namespaces, self.slices, self._suffix = {}, {}, secrets.token_hex(2)

    def add_node(self, name, model=H100, cards=2, taints=(), labels=None):
        node, *self.slices[name] = dra_node(name, model, cards)
        node["spec"]["taints"] = [*taints]
        node["metadata"]["labels"] |= labels or {}
        self.stack.enter_context(self.cluster.temporary(node, *self.slices[name]))

    def remove_node(self, name):
        for obj in (*self.slices.pop(name), self.cluster.get("Node", name)):
            self.cluster.delete(obj)

    def edit_node(self, name, **spec):
        self.cluster.patch(self.cluster.get("Node", name), {"spec": spec})

    def add_teams(self, *flags, **shares):
        """`flags` are for `slicetoll queues`, with each team as `{name}`."""
        self.namespaces |= {team: f"{team}-{self._suffix}" for team in shares}
        teams = (f"--team={self.namespaces[team]}={share}" for team, share in shares.items())
        flags = (flag.format(**self.namespaces) for flag in flags)
        printed = run(self.cluster.kubeconfig, "queues", "--follow", *teams, *flags, self.config).stdout
        self.cluster.kubectl("apply", "-f", "-", stdin=printed)
        for obj in yaml.safe_load_all(printed):
            self.stack.callback(self.cluster.delete, obj)
        eventually(lambda: all(self.queue(team)["spec"].get("resourceGroups") for team in shares))
        self.let_shares_settle()

    def annotate(self, team, **annotations):
        wanted = {f"slicetoll.io/{key}": value for key, value in annotations.items()}
        self.cluster.patch(self.queue(team), {"metadata": {"annotations": wanted}})

    def let_shares_settle(self):
        eventually(lambda: let_shares_settle(self.cluster, self.namespaces.values()))

    def queue(self, team):
        return self.cluster.get("ClusterQueue", self.namespaces[team])

    def quota(self, team, model=H100):
        """By resource, with Kueue's fields."""
        flavors = (each for group in self.queue(team)["spec"].get("resourceGroups", []) for each in group["flavors"])
        return {r["name"]: r for each in flavors if each["name"] == model.product.lower() for r in each["resources"]}

    def gb(self, model=H100, resource=QUOTA):
        return [parse_quantity(self.quota(t, model).get(resource, {}).get("nominalQuota", 0)) for t in self.namespaces]

    def submit(self, team, asks, pods=1, kind="Job", cpu=1, node=None, labels=None, annotations=None, **spec):
        """`asks` is a profile, or a container's limits. Gives the workload's name, which its Pods have as `app`."""
        name = f"{team}-{next(self.numbers)}"
        limits = asks if isinstance(asks, dict) else {f"nvidia.com/mig-{asks}": 1}
        spec["containers"] = [{"name": "main", "image": "x:1", "resources": {"limits": limits | {"cpu": cpu}}}]
        spec["nodeSelector"] = {"kubernetes.io/hostname": node} if node else {}
        size = (
            {"parallelism": pods} if kind == "Job" else {"replicas": pods, "selector": {"matchLabels": {"app": name}}}
        )
        obj = make(kind, {"metadata": {"labels": {"app": name}}, "spec": spec}, "gpu", name, **size)
        obj["metadata"]["labels"] |= labels or {}
        obj["metadata"]["annotations"] = annotations or {}
        self.cluster.create(obj, self.namespaces[team])
        return name

    def start(self, team, asks, pods=1, **more):
        name = self.submit(team, asks, pods, **more)
        self.wait_until_placed(name, pods)
        return name

    def wait_until_placed(self, name, pods=1):
        eventually(lambda: self.placed()[name] == pods, interval=0.2)

    def end(self, name):
        namespace = self.namespaces[name.rpartition("-")[0]]
        for kind in ("Job", "Deployment", "StatefulSet"):
            if obj := self.cluster.find(kind, name, namespace):
                self.cluster.delete(obj)
        eventually(lambda: all(app_of(pod) != name for pod in self.pods()), interval=0.2)

    def pods(self):
        """Those that are not being deleted. Asking starts the ones that are bound, and ends the ones that are."""
        return [pod for namespace in self.namespaces.values() for pod in live_pods(self.cluster, namespace)]

    def placed(self):
        """How many Pods each workload has on Nodes."""
        return Counter(app_of(pod) for pod in self.pods() if pod["spec"].get("nodeName"))

    def placed_pods(self):
        return {pod["metadata"]["name"]: pod for pod in self.pods() if pod["spec"].get("nodeName")}

    def workloads(self, name=None):
        found = (each for namespace in self.namespaces.values() for each in self.cluster.list("Workload", namespace))
        return [each for each in found if name in (None, workload_app(each))]

    def wait_until_refused(self, name):
        """Until Kueue has looked at it, and found no quota."""

        def is_refused():
            assert all(app_of(pod) != name or pod["spec"].get("schedulingGates") for pod in self.pods())
            return any(
                "insufficient" in str(each.get("status")) and not is_reserved(each) for each in self.workloads(name)
            )

        eventually(is_refused, interval=0.2)

    def clear(self):
        for namespace in self.namespaces.values():
            for obj in (
                obj for kind in ("Job", "Deployment", "StatefulSet") for obj in self.cluster.list(kind, namespace)
            ):
                self.cluster.delete(obj)
        eventually(lambda: not self.pods() and not self.workloads(), interval=0.2)


def app_of(pod):
    return pod["metadata"]["labels"]["app"]


def workload_app(workload):
    """A Pod's name begins with its workload's."""
    owners = workload["metadata"].get("ownerReferences") or [{"name": ""}]
    return "-".join(owners[0]["name"].split("-")[:2])


def is_reserved(workload):
    return "admission" in workload.get("status", {})
