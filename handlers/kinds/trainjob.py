"""Kubeflow Trainer's TrainJob: no template, only the resources of its runtime's `node` container.

Annotations can reach its Pods only through the names of the runtime's jobs, which the TrainJob does not hold.
The trainer's environment goes exactly where its resources go, so the record travels there.
"""

from handlers.core.template.kind import Kind, ManagedBy, keys, number
from handlers.core.template.template import Container, Layout, Template
from handlers.kube.names import WHOLE_GPU
from handlers.kube.patch import Cursor
from handlers.kube.unstructured import Keys, mapping, text

_TRAINER = keys("spec.trainer")
_PROCESSES = "numProcPerNode"
_COUNT_BY_RESOURCE = ("xgboost", "flux")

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
    always_carries = True

    @property
    def gpu_counter(self) -> tuple[str, type[int]]:
        return _PROCESSES, int

    def warning(self, quota: str) -> str | None:
        runtime = text(self.cursor.data, "spec", "runtimeRef", "name").lower()
        if "torchtune" in runtime and WHOLE_GPU not in mapping(
            self.cursor.data, *_TRAINER, "resourcesPerNode", "limits"
        ):
            return (
                f"Trainer's torchtune runtimes ask for whole GPUs, and keep them beside the slice; "
                f"add {WHOLE_GPU}: 0 to resourcesPerNode.limits"
            )
        if "gpu" in quota.lower() and any(name in runtime for name in _COUNT_BY_RESOURCE):
            return (
                f"Trainer's XGBoost and Flux runtimes read each GB of {quota} as one GPU; "
                'ask your admin for a quotaResource without "gpu" in its name'
            )
        return None


class _Nodes:
    metadata: Keys | None = _LAYOUT.metadata

    def locate(self, workload: Cursor) -> list[Template]:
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
