"""SparkApplication: each role names one GPU resource, and may add sidecars and init containers."""

from typing import Any

from handlers.core.refusal import Reason, Refused
from handlers.core.template.kind import Kind, PodTemplates, keys, map_key, number
from handlers.core.template.template import Container, Layout, Resources, Template, containers_in, owned
from handlers.kube.names import SCHEDULER
from handlers.kube.patch import Cursor
from handlers.kube.quantity import parse_whole
from handlers.kube.unstructured import Json, Keys, dig, text

_SIZED_BY = (
    "cores",
    "coreRequest",
    "coreLimit",
    "memory",
    "memoryOverhead",
    "gpu",
    "sidecars",
    "initContainers",
)
_POD_TEMPLATE = PodTemplates("", "template", name="", count=lambda _: None)


class _Gpu(Container):
    """The role's own container, whose only limit of this sort is `gpu: {name, quantity}`."""

    resources = "gpu"
    has_env = False

    def read(self, quota: str) -> Resources:
        amounts = self.amounts()
        limits = owned(amounts, quota)
        self.can_pay = not amounts or bool(limits)
        return limits, dict(limits)

    def amounts(self) -> Json:
        name = text(self.cursor.data, "gpu", "name")
        return {name: dig(self.cursor.data, "gpu", "quantity")} if name else {}

    def write(self, wanted: Resources, found: Resources) -> None:
        if not self.can_pay or len(wanted[0]) > 1:
            cause = "has room for one resource, and the charge needs it"
            raise Refused(Reason.NOT_CHARGED, self.path(), cause, "ask for a single slice profile here")
        for name, amount in wanted[0].items():
            self.cursor.update(("gpu",), {"name": name, "quantity": parse_whole(amount)})
        if not wanted[0]:
            self.cursor.set(("gpu",), None)

    def path(self, *keys: str) -> str:
        return self.cursor.path("gpu")


class _Role(Template):
    __slots__ = ()

    @property
    def claims_at(self) -> Keys:
        return "template", "spec", "resourceClaims"

    def validate(self, quota: str) -> None:
        for template in _POD_TEMPLATE.locate(self.cursor):
            hidden = template.read(quota)
            if hidden.annotations or any(map(any, hidden.resources)):
                raise Refused(
                    Reason.NOT_CHARGED,
                    self.cursor.path("template"),
                    "asks for slices where Kueue does not count them",
                    f"move the request to {self.cursor.path('gpu')}",
                )

    @property
    def forced_scheduler(self) -> tuple[Any, str]:
        return dig(self.workload.data, "spec", "batchScheduler"), self.workload.path("spec", "batchScheduler")


class _Roles:
    def __init__(self, role: str, default_count: int) -> None:
        self._role = role
        self.metadata: Keys | None = ("spec", role)
        self._layout = Layout(
            name=map_key,
            count=lambda spec: number(spec, "instances", default=default_count),
            metadata=(),
            spec=(),
            shape=tuple((key,) for key in _SIZED_BY),
            fields={SCHEDULER: (SCHEDULER,)},
        )

    def locate(self, workload: Cursor) -> list[Template]:
        if not (role := workload.at(("spec", self._role))):
            return []
        containers = [_Gpu(role, f"spark-kubernetes-{self._role}"), *containers_in(role, "sidecars")]
        return [_Role(role, self._layout, containers, workload)]


SPARK_APPLICATION = Kind(
    "sparkoperator.k8s.io/v1beta2",
    "SparkApplication",
    "sparkapplications",
    (_Roles("driver", 1), _Roles("executor", 0)),
    suspend=keys("spec.suspend"),
    hides_claims=True,
)
