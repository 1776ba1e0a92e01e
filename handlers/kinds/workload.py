"""Kueue's own Workload, on which the reservation rule writes."""

from handlers.core.facts import Workload
from handlers.core.template.kind import Kind, PodTemplates, named_by, number
from handlers.core.template.template import Template

_POD_SETS = PodTemplates("spec.podSets.*", "template", name=named_by("name"), count=lambda s: number(s, "count"))

WORKLOADS = tuple(
    Kind(f"kueue.x-k8s.io/{version}", "Workload", "workloads", (_POD_SETS,), stage="reservation")
    for version in ("v1beta2", "v1beta1")
)


def pod_sets_of(workload: Workload) -> list[Template]:
    """The pod sets of a Workload that was looked up, and is not under review."""
    return WORKLOADS[0].templates_of({"spec": {"podSets": workload.pod_sets}})
