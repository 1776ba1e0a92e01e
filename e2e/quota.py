"""What Kueue has admitted and charged."""

from e2e.harness import eventually
from tests.support.workloads import MEM


def usage(cluster, cluster_queue):
    """GB reserved in a ClusterQueue."""
    flavors = cluster.get(cluster_queue).get("status", {}).get("flavorsReservation", [])
    return sum(int(r["total"]) for flavor in flavors for r in flavor["resources"] if r["name"] == MEM)


def workload_of(cluster, obj):
    """The Workload that Kueue keeps for a job, once there is one."""
    meta = obj["metadata"]

    def find():
        owned = (w for w in cluster.list("Workload", meta["namespace"]) if meta["uid"] in str(w["metadata"]))
        return next(owned, None)

    return eventually(find)


def condition(workload, name):
    return next((c for c in workload.get("status", {}).get("conditions", []) if c["type"] == name), {})


def is_admitted(cluster, obj):
    return condition(workload_of(cluster, obj), "Admitted").get("status") == "True"


def why_waiting(cluster, obj):
    """Kueue's reason for not admitting a job, once it has one."""

    def reason():
        reserved = condition(workload_of(cluster, obj), "QuotaReserved")
        return reserved.get("status") == "False" and "insufficient" in reserved["message"] and reserved["message"]

    return eventually(reason)
