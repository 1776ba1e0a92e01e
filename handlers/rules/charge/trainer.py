"""What Kubeflow Trainer makes of a TrainJob's charge.

Trainer takes any resource with "gpu" in its name for a count of GPUs. Most runtimes go by `numProcPerNode` where that
is set, but XGBoost's and Flux's do not. And since 2.3, Trainer keeps the runtime's resources beside the job's.
"""

from handlers.backends.claim_price import claimed_by, is_ours_to_price, source_of, title
from handlers.core.facts import CLUSTER_TRAINING_RUNTIME, TRAINING_RUNTIME, TrainingRuntime
from handlers.core.refusal import Reason, Refused
from handlers.core.request.intent import Intent
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.kinds.trainjob import Trainer
from handlers.kube.names import NVIDIA_SLICE, RECORD, WHOLE_GPU
from handlers.kube.patch import Cursor
from handlers.kube.quantity import parse_whole
from handlers.kube.unstructured import mapping, text

_SECTIONS = ("limits", "requests")
_JOB_SET_NAME = "jobset.sigs.k8s.io/jobset-name"


def fit_runtime(review: Review, intent: Intent) -> None:
    """For a new template that has been charged. A child, or a MultiKueue worker's copy, stands for a stored job."""
    template = intent.template
    if not isinstance(template, Trainer) or not intent.requests or review.is_child or review.prebuilt_workload:
        return
    if not (runtime := _runtime(review, template.cursor)):
        return
    quota, node = review.settings.quota_resource, template.containers[0]
    if runtime.is_flux and _is_read_as_gpus(quota):
        raise Refused(
            Reason.MISCOUNTED,
            node.path(),
            f"its runtime uses Flux, which would take each GB of {quota} for a GPU",
            f'ask for whole GPUs with {WHOLE_GPU}, or ask your admin for a quotaResource without "gpu" in its name',
        )
    if runtime.has_slices:
        raise _uncharged(template.cursor)
    if runtime.whole_gpus_in and not any(parse_whole(node.section(each).get(WHOLE_GPU)) for each in _SECTIONS):
        if runtime.is_xgboost and _is_read_as_gpus(quota):  # Trainer would count the charge or our zero, at random
            raise Refused(
                Reason.MISCOUNTED,
                template.cursor.path("spec", "runtimeRef"),
                "its XGBoost runtime asks for whole GPUs, beside which Trainer cannot count a worker for each slice",
                f"take {WHOLE_GPU} out of the runtime, or name a runtime without it",
            )
        for section in sorted({"limits", *runtime.whole_gpus_in}):
            _ask_for_none(template, section)


def check_runtime(review: Review) -> None:
    """For a new queued TrainJob, which may ask for nothing itself. A queue without GB counts slices by their names."""
    if review.is_child or review.prebuilt_workload or not (runtime := _runtime(review, review.root)):
        return
    queue = review.its_queue()
    if runtime.has_slices and (review.settings.quota_resource in queue.covered or queue.is_yet_to_come):
        raise _uncharged(review.root)
    for source in map(source_of, runtime.claims) if review.backend.uses_claims else ():
        # A TrainJob cannot override its runtime's claims, so no placeholder can stand in for them.
        claimed = claimed_by(review, source) if source and review.settings.dra.price_user_templates else None
        if claimed and is_ours_to_price(review, source, claimed):
            review.warn(
                f"Kueue 0.19.3 and later will never start a TrainJob whose runtime names {title(source)}; take that "
                f"out, and write {NVIDIA_SLICE}1g.10gb: 1 or {WHOLE_GPU}: 1 in resourcesPerNode.limits instead"
            )


def _uncharged(job: Cursor) -> Refused:
    cause = "its runtime asks for slices, which Trainer would give to its Pods without a charge"
    remedy = "take them out of the runtime, and ask only in spec.trainer.resourcesPerNode"
    return Refused(Reason.NOT_CHARGED, job.path("spec", "runtimeRef"), cause, remedy)


def keep_runtime_fit(template: Template, before: Template | None) -> None:
    """A manifest that replaces the stored one lacks the zeros, and Trainer lets nobody change `spec.trainer`."""
    if isinstance(template, Trainer) and before and template.carried_record() is not None:
        for section in _SECTIONS:
            if parse_whole(before.containers[0].section(section).get(WHOLE_GPU)) == 0:
                _ask_for_none(template, section)


def count_xgboost_workers(review: Review, intent: Intent) -> None:
    """For a new Pod. Trainer has told it to wait for a worker for each GB, and it means one for each GPU."""
    is_first_pass = intent.found.carried is not None and RECORD not in intent.found.annotations
    if not is_first_pass or not _is_read_as_gpus(review.settings.quota_resource):
        return
    job = text(review.labels, _JOB_SET_NAME)
    for container in intent.template.containers:
        request, charge = intent.requests.get(container.name), intent.charged_gb.get(container.name)
        env = {text(each.data, "name"): each for each in container.cursor.each("env")}
        tracker, workers = env.get("DMLC_TRACKER_URI"), env.get("DMLC_NUM_WORKER")
        if request and charge and tracker and workers and text(tracker.data, "value") == f"{job}-node-0-0.{job}":
            nodes, rest = divmod(parse_whole(workers.data.get("value")) or 0, charge)
            if nodes and not rest:
                workers.set(("value",), str(nodes * request.devices))


def _is_read_as_gpus(resource: str) -> bool:
    return "gpu" in resource.lower()


def _runtime(review: Review, job: Cursor) -> TrainingRuntime | None:
    reference = mapping(job.data, "spec", "runtimeRef")
    is_namespaced = text(reference, "kind") == TRAINING_RUNTIME.kind
    return review.fact(TRAINING_RUNTIME if is_namespaced else CLUSTER_TRAINING_RUNTIME, text(reference, "name"))


def _ask_for_none(template: Template, section: str) -> None:
    node = template.containers[0]
    if WHOLE_GPU not in node.section(section):
        node.cursor.set((node.resources, section, WHOLE_GPU), "0")
