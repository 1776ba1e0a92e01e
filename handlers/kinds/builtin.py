"""Kubernetes' own kinds. A CronJob works through its Jobs."""

from handlers.core.kind import Kind, ManagedBy, PodTemplates, keys, number, replicas
from handlers.kube.unstructured import Json


def job_pods(spec: Json) -> int | None:
    parallelism = number(spec, "parallelism")
    completions = number(spec, "completions", default=parallelism)
    return None if parallelism is None or completions is None else min(parallelism, completions)


POD = Kind("v1", "Pod", "pods", (PodTemplates("", "", name="main", count=lambda _: 1),), frozen=True, stage="pod")

JOB = Kind(
    "batch/v1",
    "Job",
    "jobs",
    (PodTemplates("spec", "template", name="main", count=job_pods),),
    suspend=keys("spec.suspend"),
    managed_by=ManagedBy(keys("spec.managedBy"), "kubernetes.io/job-controller"),
    frozen=True,
    elastic="gated",
)

_REPLICATED = (PodTemplates("spec", "template", name="main", count=replicas),)
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments", _REPLICATED)
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets", _REPLICATED, frozen=True)
