from handlers.core.template.kind import Kind, PodTemplates, number, product, replicas
from handlers.kube.patch import Cursor
from handlers.kube.unstructured import Json, mapping


def _has_leader(spec: Json) -> bool:
    return bool(mapping(spec, "leaderWorkerTemplate", "leaderTemplate"))


def _worker_name(spec: Cursor) -> str:
    return "worker" if _has_leader(spec.data) else "main"


def _workers(spec: Json) -> int | None:
    size = number(spec, "leaderWorkerTemplate", "size")
    return product(replicas(spec), size and size - _has_leader(spec))


LEADER_WORKER_SET = Kind(
    "leaderworkerset.x-k8s.io/v1",
    "LeaderWorkerSet",
    "leaderworkersets",
    (
        PodTemplates("spec", "leaderWorkerTemplate.leaderTemplate", name="leader", count=replicas),
        PodTemplates("spec", "leaderWorkerTemplate.workerTemplate", name=_worker_name, count=_workers),
    ),
    frozen=True,
    keeps_workload=True,
)
