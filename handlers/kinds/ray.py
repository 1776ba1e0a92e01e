"""KubeRay's kinds. Each holds a cluster's spec, in a different place."""

from typing import Literal

from handlers.core.template.kind import Kind, ManagedBy, Part, PodTemplates, keys, named_by, number, product
from handlers.core.template.podsets import SUBMITTER
from handlers.core.template.template import MAIN, Template
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, Keys, mapping

_PARAMETER, _RESOURCE = "num-gpus", "resources.GPU"


class _Group(Template):
    """KubeRay counts GPUs in the first container's limits, where the charge has replaced them."""

    __slots__ = ()

    @property
    def gpu_counter(self) -> tuple[str, type[str]] | None:
        first = self.containers[0] if self.containers else None
        if not first or first.role is not MAIN or _names_gpu(mapping(first.cursor.data, "resources", "limits")):
            return None
        # KubeRay refuses a group that has both `resources` and `num-gpus`.
        resources = mapping(self.cursor.data, *self.layout.fields[_RESOURCE][:-1])
        if not resources:
            return _PARAMETER, str
        return None if _names_gpu(resources) and "GPU" not in resources else (_RESOURCE, str)

    @property
    def floor(self) -> int:
        group = self.cursor.data
        if group.get("suspend") is True:
            return 0
        return product(number(group, "minReplicas", default=0), _hosts(group)) or 0


def _names_gpu(resources: Json) -> bool:
    return any(name.lower().endswith("gpu") and parse_quantity(n) != 0 for name, n in resources.items())


def _counters(*group: str) -> dict[str, Keys]:
    return {_PARAMETER: (*group, "rayStartParams", _PARAMETER), _RESOURCE: (*group, *keys(_RESOURCE))}


def _hosts(group: Json) -> int | None:
    hosts = number(group, "numOfHosts")
    return 1 if hosts == 0 else hosts


def _workers(group: Json) -> int | None:
    return product(number(group, "replicas", default=0), _hosts(group))


def _submitters(spec: Json) -> int:
    return int(spec.get("submissionMode") in (None, "K8sJobMode"))


def _kind(name: str, cluster: str, suspend: str, elastic: Literal["gated", "through-child"], *more: Part) -> Kind:
    head = PodTemplates(
        cluster,
        "headGroupSpec.template",
        name="head",
        count=lambda _: 1,
        fields=_counters("headGroupSpec"),
        also_compared=("enableInTreeAutoscaling", "autoscalerOptions.resources"),
        view=_Group,
    )
    workers = PodTemplates(
        f"{cluster}.workerGroupSpecs.*",
        "template",
        name=named_by("groupName"),
        count=_workers,
        fields=_counters(),
        view=_Group,
    )
    return Kind(
        "ray.io/v1",
        name,
        f"{name.lower()}s",
        (head, workers, *more),
        suspend=keys(suspend),
        managed_by=ManagedBy(keys("spec.managedBy"), "ray.io/kuberay-operator"),
        elastic=elastic,
        cluster=keys(cluster),
    )


RAY = (
    _kind("RayCluster", "spec", "spec.suspend", "gated"),
    _kind(
        "RayJob",
        "spec.rayClusterSpec",
        "spec.suspend",
        "through-child",
        PodTemplates("spec", "submitterPodTemplate", name=SUBMITTER, count=_submitters),
    ),
    _kind("RayService", "spec.rayClusterConfig", "spec.rayClusterConfig.suspend", "gated"),
)
