"""The objects that controllers will make from a workload, as near as its manifest tells."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from handlers import Context, Facts, Source
from handlers.core.template.template import Template
from handlers.kube.names import POD_SET, QUEUE
from handlers.kube.objects import queue_of
from handlers.kube.unstructured import Json, mapping, text

T = TypeVar("T")


def scheduled_job(obj: Json) -> Json | None:
    """A CronJob's Job."""
    if (obj["apiVersion"], obj["kind"]) != ("batch/v1", "CronJob"):
        return None
    return mapping(obj, "spec", "jobTemplate") | {"apiVersion": "batch/v1", "kind": "Job"}


def pods(workload: Json, context: Context, queued: bool) -> Iterator[tuple[str, Json]]:
    """Each pod set's name, and one of its Pods."""
    kind = context.kinds.of(workload)
    if not kind or kind.stage != "template":
        return
    owner = {key: text(workload, "metadata", key) for key in ("name", "uid")}
    owner |= {"apiVersion": kind.api_version, "kind": kind.name}
    for template in kind.templates_of(workload):
        labels = {QUEUE: template.queue} if template.queue else {}
        if queued:  # Kueue marks the Pods of what it admits, or queues each Pod by itself
            labels = {QUEUE: queue_of(workload)} if kind.workload_per_pod else {POD_SET: template.name}
        references = [owner | {"controller": True}]
        metadata = {"labels": labels, "annotations": template.annotations, "ownerReferences": references}
        spec = _pod_spec(template, context.settings.quota_resource)
        yield template.name, {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


@dataclass(frozen=True, slots=True)
class WithOwner:
    """The facts of a cluster in which a workload has just been stored."""

    facts: Facts | None
    workload: Json

    def get(self, source: Source[T], namespace: str, name: str) -> T | None:
        if (source.kind, name) == (self.workload["kind"], text(self.workload, "metadata", "name")):
            return source.digest(self.workload)
        return None if self.facts is None else self.facts.get(source, namespace, name)


def _pod_spec(template: Template, quota: str) -> Json:
    spec = mapping(template.cursor.data, *template.layout.spec)
    if "containers" in spec:
        return spec
    # TrainJob and SparkApplication have no pod spec: their operators build one.
    resources = ((container.name, *container.read(quota)) for container in template.containers)
    return {
        "containers": [
            {"name": name, "resources": {"limits": limits, "requests": requests}}
            for name, limits, requests in resources
        ]
    }
