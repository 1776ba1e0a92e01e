"""Kueue's own Workload, on which the reservation rule writes."""

from handlers.core.template.kind import Kind, PodTemplates, named_by, number

_POD_SETS = PodTemplates("spec.podSets.*", "template", name=named_by("name"), count=lambda s: number(s, "count"))

WORKLOADS = tuple(
    Kind(f"kueue.x-k8s.io/{version}", "Workload", "workloads", (_POD_SETS,), stage="reservation")
    for version in ("v1beta2", "v1beta1")
)
