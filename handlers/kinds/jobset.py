from handlers.core.template.kind import Kind, ManagedBy, PodTemplates, keys, named_by, product, replicas
from handlers.kinds.builtin import InJobTemplate, job_pods
from handlers.kube.unstructured import Json, mapping


def _pods(job: Json) -> int | None:
    return product(replicas(job), job_pods(mapping(job, "template", "spec")))


JOB_SET = Kind(
    "jobset.x-k8s.io/v1alpha2",
    "JobSet",
    "jobsets",
    (
        PodTemplates(
            "spec.replicatedJobs.*", "template.spec.template", name=named_by("name"), count=_pods, view=InJobTemplate
        ),
    ),
    suspend=keys("spec.suspend"),
    managed_by=ManagedBy(keys("spec.managedBy"), "jobset.sigs.k8s.io/jobset-controller"),
    frozen=True,
)
