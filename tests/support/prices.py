"""Queues with a flavor for each of several GPU models, named after their cards."""

from handlers.core.node_summary import summarize
from handlers.gpu.cards import CARDS
from tests.support.queues import kueue
from tests.support.reservation import PRODUCT, THREE, Queued, spec_of
from tests.support.workloads import MEM, template

MEMORY = "slicetoll.io/gpu-memory"
A100, H100, H200 = "a100-40gb", "h100-80gb", "h200-141gb"


def amounts(card, count):
    units = CARDS[card].compute
    return {MEM: CARDS[card].gb * count} | {name: units // n * count for name, n in zip(THREE, (1, 2, 4), strict=True)}


def flavor(card, cut=None, has_nodes=True, **spec):
    """Its Node has one card, which is cut on demand unless `cut` gives its slices."""
    made = kueue("ResourceFlavor", card, **{"nodeLabels": {PRODUCT: card}} | spec)
    whole, room = CARDS[card], amounts(card, 1)
    on_demand = {p.name: min(whole.compute // p.compute, whole.gb // p.gb) for p in whole.profiles}
    room |= {"gb": room.pop(MEM)} | (cut or on_demand)
    if has_nodes:
        made["metadata"]["annotations"] = {"slicetoll.io/nodes": summarize([({PRODUCT: card}, room)])}
    return made


def team(cards, used=None, name="queue", cpus=None, **spec):
    """A LocalQueue and its ClusterQueue, with quota for so many cards of each model, of which it uses some."""

    def flavors(counts, key, cpus):
        listed = {card: amounts(card, count) | {"cpu": cpus.get(card, 0)} for card, count in counts.items()}
        return [{"name": c, "resources": [{"name": k, key: v} for k, v in held.items()]} for c, held in listed.items()]

    quotas = flavors(cards, "nominalQuota", cpus or dict.fromkeys(cards, 100))
    group = {"coveredResources": ["cpu", MEM, *THREE], "flavors": quotas}
    queue = kueue("ClusterQueue", name, **{"cohortName": "all", "resourceGroups": [group]} | spec)
    queue["status"] = {"flavorsReservation": flavors(used or {}, "total", {})}
    return [kueue("LocalQueue", name, clusterQueue=name), queue]


def on(*cards):
    return {"backend": "dra", "gpus": {"models": {card: card for card in cards}}}


class ByMemory(Queued):
    def __init__(self, memory, cards, kind="Job", **spec):
        super().__init__(template({MEMORY: memory}, **spec), "queue", kind, **on(*cards))
        self.flavors = [flavor(card) for card in cards]

    def among(self, *objects):
        """Later objects replace their namesakes."""
        return self.how | {"facts": [self.owner, *self.owner.decision.prerequisites, *self.flavors, *objects]}

    def reserve_among(self, *objects):
        return self.reserve(**self.among(*objects))


def models_of(workload, index=0):
    """Those that our affinity leaves."""
    required = spec_of(workload, index)["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    expressions = required["nodeSelectorTerms"][0]["matchExpressions"]
    (ours,) = (each for each in expressions if each["operator"] == "In" and "set-by-slicetoll" in each["values"])
    return ours["values"][:-1]
