"""Kubeflow Trainer's TrainJob: no template, only the resources of its runtime's `node` container.

Annotations can reach its Pods only through the names of the runtime's jobs, which the TrainJob does not hold.
The trainer's environment goes exactly where its resources go, so the record travels there.
"""

from handlers.core.kind import Kind, ManagedBy, keys, number
from handlers.core.template import Container, Layout, OwnedFields, Template
from handlers.kube.names import RECORD_ENV
from handlers.kube.patch import Node
from handlers.kube.unstructured import dig, items, text

_TRAINER = keys("spec.trainer")
_ENV = (*_TRAINER, "env")
_PROCESSES = "numProcPerNode"
_COUNT_BY_RESOURCE = ("xgboost", "flux", "torchtune")

_LAYOUT = Layout(
    name=lambda _: "node",
    count=lambda job: number(job, *_TRAINER, "numNodes"),
    metadata=("metadata",),
    spec=_TRAINER,
    shape=tuple((*_TRAINER, key) for key in ("image", "command", "args", "env", "resourcesPerNode")),
    fields={_PROCESSES: (*_TRAINER, _PROCESSES)},
)


class _TrainerContainer(Container):
    __slots__ = ()
    resources = "resourcesPerNode"


class _Trainer(Template):
    """Trainer takes any resource with "gpu" in its name for a count of GPUs."""

    __slots__ = ()

    @property
    def gpu_counter(self) -> tuple[str, type[int]]:
        return _PROCESSES, int

    def warning(self, quota: str) -> str | None:
        runtime = text(self.node.data, "spec", "runtimeRef", "name").lower()
        if "gpu" in quota.lower() and any(name in runtime for name in _COUNT_BY_RESOURCE):
            return (
                f"Trainer's XGBoost, Flux and torchtune runtimes read each GB of {quota} as one GPU; "
                'ask your admin for a quotaResource without "gpu" in its name'
            )
        return None

    def read(self, quota: str) -> OwnedFields:
        found = super().read(quota)
        for variable in items(self.node.data, *_ENV):
            if dig(variable, "name") == RECORD_ENV:
                found.carried = text(variable, "value")
        return found

    def write(self, wanted: OwnedFields, found: OwnedFields) -> None:
        super().write(wanted, found)
        if wanted.carried != found.carried:
            if found.carried is not None:
                others = [v for v in items(self.node.data, *_ENV) if dig(v, "name") != RECORD_ENV]
                self.node.set(_ENV, others or None)
            if wanted.carried is not None:
                self.node.include(_ENV, {"name": RECORD_ENV, "value": wanted.carried})


class _Nodes:
    def locate(self, workload: Node) -> list[Template]:
        trainer = workload.at(_TRAINER)
        return [_Trainer(workload, _LAYOUT, [_TrainerContainer(trainer, "node")], workload)] if trainer else []


TRAIN_JOB = Kind(
    "trainer.kubeflow.org/v1alpha1",
    "TrainJob",
    "trainjobs",
    (_Nodes(),),
    suspend=keys("spec.suspend"),
    managed_by=ManagedBy(keys("spec.managedBy"), "trainer.kubeflow.org/trainjob-controller"),
    frozen=True,
)
