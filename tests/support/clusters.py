"""What the commands make of a cluster that is given as a list of objects."""

import copy

import yaml

from admission.desired.flavors import capacity, settings_notes
from admission.desired.nodes import Changes, add_labels, add_status, wanted_labels
from admission.desired.queues import Wanted
from admission.desired.sharing import sharing
from admission.inventory.states import State
from admission.inventory.terms import SHARE
from admission.queues import queues_yaml, settings_yaml
from tests.support.doctor import H100, target
from tests.support.workloads import MEM

FOUR = (MEM, "slicetoll.io/compute", "slicetoll.io/compute-pairs", "slicetoll.io/compute-quads")


class Printed:
    """`slicetoll queues`, and its `--settings`."""

    def __init__(self, objects, shares=None, config="", **wanted):
        cluster = target(*objects, **yaml.safe_load(config) or {})
        context = cluster.context
        found = capacity(cluster.inventory, context)
        self.has_slices = found.has_slices
        self.notes = "\n".join([*found.notes, *settings_notes(found, context)])
        self.settings = settings_yaml(found, context, yaml.safe_load(config) or {})
        shares = shares or {"a": 1}
        teams = {name: each if isinstance(each, dict) else {SHARE: str(each)} for name, each in shares.items()}
        self.shared = sharing(cluster, teams)
        printed = queues_yaml(self.shared, Wanted(teams, "gpu", "all", **wanted), context)
        self.objects = list(yaml.load_all(printed, yaml.CSafeLoader))
        self.flavors = {o["metadata"]["name"]: o["spec"] for o in self.objects if o["kind"] == "ResourceFlavor"}
        self.quotas = {
            (o["metadata"]["name"], flavor["name"]): {r["name"]: r["nominalQuota"] for r in flavor["resources"]}
            for o in self.objects
            if o["kind"] == "ClusterQueue"
            for flavor in o["spec"].get("resourceGroups", [{"flavors": []}])[0]["flavors"]
        }

    def four(self, team="a", model=H100):
        return [self.quotas[team, model.lower()][name] for name in FOUR]

    @property
    def gb(self):
        return sum(quota[MEM] for quota in self.quotas.values())


def advertised(objects, **settings):
    """The objects as the controller leaves them."""
    cluster = target(*objects, **settings)
    nodes = {obj["metadata"]["name"]: copy.deepcopy(obj) for obj in objects if obj["kind"] == "Node"}
    for found in (each for each in cluster.inventory.nodes if each.state is not State.UNKNOWN):
        node, changes = nodes[found.node.name], Changes()
        add_status(changes, found.node, MEM, found.amounts)
        add_labels(changes, found.node, wanted_labels(found, cluster.settings))
        for section, key, values in (
            ("metadata", "labels", changes.labels),
            ("metadata", "annotations", changes.annotations),
            *(("status", key, changes.resources) for key in ("capacity", "allocatable")),
        ):
            node[section][key] = {k: v for k, v in (node[section].get(key, {}) | values).items() if v is not None}
    return [*nodes.values(), *(obj for obj in objects if obj["kind"] != "Node")]
