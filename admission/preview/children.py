"""The objects that controllers will make from a workload, as near as its manifest tells."""

from collections.abc import Iterator

from handlers import Context
from handlers.core.scope import is_managed
from handlers.core.template import Template
from handlers.kube.names import POD_SET
from handlers.kube.unstructured import Json, mapping


def scheduled_job(obj: Json) -> Json | None:
    """A CronJob's Job."""
    if (obj["apiVersion"], obj["kind"]) != ("batch/v1", "CronJob"):
        return None
    return mapping(obj, "spec", "jobTemplate") | {"apiVersion": "batch/v1", "kind": "Job"}


def pods(workload: Json, context: Context) -> Iterator[tuple[str, Json]]:
    """Each pod set's name, and one of its Pods."""
    kind = context.kinds.of(workload)
    if not kind or kind.stage != "template":
        return
    for template in kind.templates_of(workload):
        # Kueue marks the Pods of what it admits.
        labels = {POD_SET: template.name} if is_managed(workload, context.settings) else {}
        metadata = {"labels": labels, "annotations": template.annotations}
        spec = _pod_spec(template, context.settings.quota_resource)
        yield template.name, {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _pod_spec(template: Template, quota: str) -> Json:
    spec = mapping(template.node.data, *template.layout.spec)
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
