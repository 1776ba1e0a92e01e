"""A Pod is charged or completed once, when it is created. After that its slices are frozen."""

from handlers.core.refusal import Reason, Refused
from handlers.core.request.intent import Intent
from handlers.core.request.precedence import is_from_template, origin_of_new_pod
from handlers.core.review.review import Review
from handlers.kube.names import GPU_MEMORY, NVIDIA_SLICE, RECORD
from handlers.kube.quantity import parse_quantity
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, items
from handlers.rules.charge.change import template_changes
from handlers.rules.charge.offered import check_offered
from handlers.rules.charge.rewrite import (
    check_quota_resource,
    drop_unbacked_annotation,
    is_unbacked,
    plan_charge,
    warn_of_bare_charge,
)
from handlers.rules.charge.trainer import count_xgboost_workers


def create(review: Review) -> bool:
    """Whether the Pod has slices now."""
    if not review.templates:  # the API server refuses it after us
        return False
    intent = review.read_intent(review.templates[0], origin_of_new_pod(review.object))
    pod, from_template = intent.template, is_from_template(review.object)
    if not intent.requests or (from_template and is_unbacked(review, intent)):
        check_quota_resource(review, pod, intent.requests)
        warn_of_bare_charge(review, intent)
        drop_unbacked_annotation(review, intent)
        return review.backend.names_claims(pod)
    if pod.pod_spec.get("nodeName") and not review.managed and _is_for_static_slices(intent):
        review.warn(
            "spec.nodeName is set, so no slice is cut for this Pod; it starts only if that Node has one already"
        )
        return True
    if from_template:
        _check_paid(review, intent)
        _warn_of_overruled(review, intent)
        count_xgboost_workers(review, intent)
        if not intent.in_resources:
            review.backend.check_stored(intent)
    check_offered(review, intent)
    plan_charge(review, intent).commit()
    _keep_tolerations(review, intent)
    return True


def _is_for_static_slices(intent: Intent) -> bool:
    return not intent.found.annotations and intent.requests.keys() <= intent.under_nvidia_names


def _check_paid(review: Review, intent: Intent) -> None:
    """Kueue charged this Pod's template, not the Pod: raising its charge now would only hide the shortfall."""
    pod = intent.template
    if intent.record and review.is_counted_from_template and (intent.charged_gb or review.backend.names_claims(pod)):
        for container in pod.containers:
            if container.name in intent.in_resources:
                raise Refused(
                    Reason.NOT_CHARGED,
                    container.path(),
                    "asks for a slice that the Pod's template does not, so Kueue has not counted it",
                    "ask for it in the workload, or stop the LimitRange, TrainingRuntime or webhook that adds it",
                )
    if (owed := review.backend.unpaid_gb(review, intent)) > intent.total_charged_gb:
        raise Refused(
            Reason.NOT_CHARGED,
            pod.cursor.path("metadata", "annotations"),
            f"promise {owed} GB of slices, but the Pod's template was charged {intent.total_charged_gb}",
            "ask for the slices in the workload's container resources, and create the workload again",
        )


def _warn_of_overruled(review: Review, intent: Intent) -> None:
    for container, (limits, _) in zip(intent.template.containers, intent.found.resources, strict=True):
        if container.name in intent.requests and container.name not in intent.in_resources:
            for name, amount in limits.items():
                if name.startswith(NVIDIA_SLICE) and parse_quantity(amount) != 0:
                    review.warn(
                        f"container {quoted(container.name)} gets the slices that it was charged for, and not "
                        f"{quoted(name)}; to ask for that, take the charge and the annotation {RECORD} out"
                    )


def _keep_tolerations(review: Review, intent: Intent) -> None:
    """The ExtendedResourceToleration plugin lets a Pod tolerate the taint of each resource that it asks for.

    It saw the charge in place of the slices, and its toleration for that shows that it is on.
    """
    present = items(intent.template.pod_spec, "tolerations")
    if present and (_toleration(review.settings.quota_resource) in present or _toleration(GPU_MEMORY) in present):
        for request in intent.requests.values():
            for profile in request.slices:
                intent.template.cursor.include(("spec", "tolerations"), _toleration(profile.nvidia_resource))


def _toleration(resource: str) -> Json:
    return {"key": resource, "operator": "Exists", "effect": "NoSchedule"}


def update(review: Review) -> None:
    for change in template_changes(review):
        pod = change.template
        for name, value in change.found.annotations.items():
            if value != change.stored.annotations.get(name):
                raise _frozen(pod.annotation_path(name))
        if change.request_changed:
            raise _frozen(pod.cursor.path("spec"))
        change.restore()


def _frozen(path: str) -> Refused:
    return Refused(Reason.FROZEN, path, "a Pod's slices cannot change", "delete the Pod and create it again")
