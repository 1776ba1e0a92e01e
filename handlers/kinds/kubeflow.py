"""The Training Operator's and the MPI Operator's kinds: a map of roles, each with a template."""

from handlers.core.template.kind import Kind, ManagedBy, PodTemplates, keys, map_key, replicas
from handlers.core.template.template import Template


class _TrainingOperatorMpi(Template):
    __slots__ = ()

    def warning(self, quota: str) -> str | None:
        if self.name == "launcher" and "gpu" in quota.lower():
            return (
                f"the Training Operator takes {quota} for a GPU, so this launcher becomes an MPI rank too; "
                "if it should not, ask for no slice in the launcher, or use kubeflow.org/v2beta1"
            )
        return None


def _kind(
    name: str,
    roles: str,
    version: str = "v1",
    operator: str | None = "training-operator",
    view: type[Template] = Template,
) -> Kind:
    return Kind(
        f"kubeflow.org/{version}",
        name,
        f"{name.lower()}s",
        (PodTemplates(f"spec.{roles}.*", "template", name=map_key, count=replicas, view=view),),
        suspend=keys("spec.runPolicy.suspend"),
        managed_by=ManagedBy(keys("spec.runPolicy.managedBy"), f"kubeflow.org/{operator}") if operator else None,
    )


KUBEFLOW = (
    _kind("PyTorchJob", "pytorchReplicaSpecs"),
    _kind("TFJob", "tfReplicaSpecs"),
    _kind("XGBoostJob", "xgbReplicaSpecs"),
    _kind("PaddleJob", "paddleReplicaSpecs"),
    _kind("JAXJob", "jaxReplicaSpecs"),
    _kind("MPIJob", "mpiReplicaSpecs", "v2beta1", "mpi-operator"),
    # MultiKueue has no adapter for this version: handing one over would strand it.
    _kind("MPIJob", "mpiReplicaSpecs", operator=None, view=_TrainingOperatorMpi),
)
