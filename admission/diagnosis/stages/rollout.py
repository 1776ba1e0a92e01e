"""A Deployment whose new Pods wait for what its old ones hold."""

from admission.diagnosis.family import Family
from admission.diagnosis.findings import Finding, warning
from admission.inventory.pods import is_unschedulable
from admission.inventory.workloads import is_waiting
from admission.output.wording import counted
from handlers.kube.objects import name_of, namespace_of
from handlers.kube.rollouts import most_unavailable, without_surge
from handlers.kube.unstructured import dig


def stalled(family: Family) -> Finding | None:
    deployment = next((each for each in family.lineage if each["kind"] == "Deployment"), None)
    if not deployment or (allowed := most_unavailable(deployment)) is None:
        return None
    status = {name: dig(deployment, "status", name) or 0 for name in ("replicas", "updatedReplicas", "readyReplicas")}
    old = status["replicas"] - status["updatedReplicas"]
    may_stop_more = status["readyReplicas"] > dig(deployment, "spec", "replicas") - allowed
    lacks_room = any(map(is_waiting, family.workloads)) or any(map(is_unschedulable, family.pods))
    if not old or not status["readyReplicas"] or may_stop_more or not lacks_room:
        return None
    patch = f"kubectl -n {namespace_of(deployment)} patch deployment {name_of(deployment)} -p"
    return warning(
        f"Its rollout waits on its own {counted(old, 'old Pod')}, of which Kubernetes stops no more until a new one is"
        " ready.",
        f"set maxSurge: 0, so that an old Pod stops first: {patch} '{without_surge(allowed + 1)}'",
    )
