"""What the reconcilers of quota see: the Nodes, the flavors that they make, and what runs there."""

from typing import Any

from admission.cluster.reflector import Selected
from admission.controller.reconciler import Pass
from admission.desired.flavors import Capacity
from admission.desired.loads import Admitted, Loads, admitted, loads_of
from admission.inventory.admissions import read_pod, read_workload
from admission.inventory.capacity import Inventory, Memo, take_inventory
from admission.inventory.sources import (
    COHORTS,
    DEVICE_CLASSES,
    FLAVORS,
    NODES,
    QUEUES,
    RESOURCE_CLAIMS,
    RESOURCE_SLICES,
)
from admission.inventory.teams import StoredQueue
from handlers import Context
from handlers.core.facts import LOCAL_QUEUE, WORKLOAD, Source
from handlers.kube.names import POD_SET

WORKLOADS = WORKLOAD.keeping(read_workload)
_PODS = Selected("Pod", "", ("v1",), "pods", True, read_pod, POD_SET)

FOR_INVENTORY: tuple[Source[Any], ...] = (NODES, RESOURCE_SLICES, DEVICE_CLASSES, FLAVORS)
FOR_LOADS: tuple[Source[Any], ...] = (*FOR_INVENTORY, QUEUES, COHORTS, LOCAL_QUEUE, WORKLOADS, _PODS, RESOURCE_CLAIMS)


def inventory_of(cluster: Pass, context: Context, memo: Memo) -> Inventory:
    nodes, parts, classes, flavors = (cluster.items(source).values() for source in FOR_INVENTORY)
    return take_inventory(nodes, parts, context, cluster.now, any(classes), flavors, memo)


def queues_of(cluster: Pass) -> list[StoredQueue]:
    """With the Cohorts."""
    return [*cluster.items(QUEUES).values(), *cluster.items(COHORTS).values()]


def running_on(cluster: Pass, inventory: Inventory, found: Capacity) -> tuple[list[Admitted], Loads]:
    workloads, claims = cluster.items(WORKLOADS), cluster.items(RESOURCE_CLAIMS).values()
    running = admitted(workloads, cluster.items(_PODS), claims, inventory, found.flavors)
    return running, loads_of(running, workloads, cluster.items(LOCAL_QUEUE))
