"""Kubernetes' own kinds. A CronJob works through its Jobs."""

from hashlib import sha1

from handlers.core.template.kind import Kind, ManagedBy, PodTemplates, keys, number, replicas
from handlers.core.template.template import Template
from handlers.kube.names import QUEUE
from handlers.kube.unstructured import Json, text


def job_pods(spec: Json) -> int | None:
    parallelism = number(spec, "parallelism")
    completions = number(spec, "completions", default=parallelism)
    return None if parallelism is None or completions is None else min(parallelism, completions)


POD = Kind("v1", "Pod", "pods", (PodTemplates("", "", name="main", count=lambda _: 1),), frozen=True, stage="pod")

RESOURCE_CLAIM = Kind("resource.k8s.io/v1", "ResourceClaim", "resourceclaims", (), stage="claim")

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


def _workload_name(stateful_set: Json) -> str:
    """As Kueue's GetWorkloadNameForOwnerWithGVK makes it."""
    name, uid = text(stateful_set, "metadata", "name"), text(stateful_set, "metadata", "uid")
    suffix = sha1(f"StatefulSet\napps\n{name}\n{uid}".encode(), usedforsecurity=False).hexdigest()[:5]
    return f"statefulset-{name}-{suffix}"


_REPLICATED = (PodTemplates("spec", "template", name="main", count=replicas),)
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments", _REPLICATED, workload_per_pod=True)
STATEFUL_SET = Kind(
    "apps/v1",
    "StatefulSet",
    "statefulsets",
    _REPLICATED,
    frozen=True,
    keeps_workload=True,
    workload_name=_workload_name,
)


class InJobTemplate(Template):
    """The pod template of a Job that is yet to be made, and may have a queue of its own."""

    __slots__ = ()

    @property
    def queue(self) -> str:
        job = self.layout.spec[:-3]  # less spec.template.spec
        return text(self.cursor.data, *job, "metadata", "labels", QUEUE) or super().queue


_JOB_TEMPLATE = PodTemplates("spec", "jobTemplate.spec.template", name="main", count=lambda _: None, view=InJobTemplate)
_ON_EVERY_NODE = PodTemplates("spec", "template", name="main", count=lambda _: None)
UNKNOWN_TO_KUEUE = (
    Kind("batch/v1", "CronJob", "cronjobs", (_JOB_TEMPLATE,), stage="unqueued"),
    Kind("apps/v1", "DaemonSet", "daemonsets", (_ON_EVERY_NODE,), stage="unqueued"),
)
"""Reviewed only while `unqueued` warns or denies, so that their users hear of it before their Pods fail."""
