"""What Kueue has admitted and charged."""

from e2e.harness import eventually
from tests.support.workloads import MEM


def usage(cluster, cluster_queue):
    """GB reserved in a ClusterQueue."""
    return sum(amounts.get(MEM, 0) for amounts in reserved(cluster, cluster_queue).values())


def reserved(cluster, cluster_queue):
    """By flavor, what a ClusterQueue has reserved other than CPU and memory. Zeros are left out."""
    found = {}
    for flavor in cluster.get(cluster_queue).get("status", {}).get("flavorsReservation", []):
        for resource in flavor["resources"]:
            if "/" in resource["name"] and resource["total"] != "0":
                found.setdefault(flavor["name"], {})[resource["name"]] = int(resource["total"])
    return found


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
        quota = condition(workload_of(cluster, obj), "QuotaReserved")
        return quota.get("status") == "False" and "insufficient" in quota["message"] and quota["message"]

    return eventually(reason)
