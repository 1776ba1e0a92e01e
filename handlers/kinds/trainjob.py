"""Kubeflow Trainer's TrainJob: no template, only the resources of its runtime's `node` container.

Annotations can reach its Pods only through the names of the runtime's jobs, which the TrainJob does not hold.
The trainer's environment goes exactly where its resources go, so the record travels there.
"""

from handlers.core.template.kind import Kind, ManagedBy, keys, number
from handlers.core.template.template import Container, Layout, Template
from handlers.kube.patch import Cursor
from handlers.kube.unstructured import Keys

_TRAINER = keys("spec.trainer")
_PROCESSES = "numProcPerNode"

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


class Trainer(Template):
    """Trainer takes any resource with "gpu" in its name for a count of GPUs."""

    __slots__ = ()
    always_carries = True

    @property
    def gpu_counter(self) -> tuple[str, type[int]]:
        return _PROCESSES, int


class _Nodes:
    metadata: Keys | None = _LAYOUT.metadata

    def locate(self, workload: Cursor) -> list[Template]:
        trainer = workload.at(_TRAINER)
        return [Trainer(workload, _LAYOUT, [_TrainerContainer(trainer, "node")], workload)] if trainer else []


TRAIN_JOB = Kind(
    "trainer.kubeflow.org/v1alpha1",
    "TrainJob",
    "trainjobs",
    (_Nodes(),),
    suspend=keys("spec.suspend"),
    managed_by=ManagedBy(keys("spec.managedBy"), "trainer.kubeflow.org/trainjob-controller"),
    frozen=True,
)
