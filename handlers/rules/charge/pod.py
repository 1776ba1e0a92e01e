"""A Pod is charged or completed once, when it is created. After that its slices are frozen."""

from handlers.backends.claims import has_claim
from handlers.core.intent import DERIVED, Intent, read_intent
from handlers.core.refusal import Reason, Refused
from handlers.core.review import Review
from handlers.core.slice_request import pod_gb
from handlers.kube.names import POD_SET
from handlers.kube.objects import controller_of
from handlers.rules.charge.change import Change, template_changes
from handlers.rules.charge.rewrite import Backend, charge, check_profiles, drop_unbacked_annotation

_SPARK_ROLE = "spark-role"


def apply(review: Review, backend: Backend) -> None:
    if review.old is None:
        for pod in review.templates:
            _create(review, read_intent(pod, review.settings, DERIVED), backend)
    else:
        for edit in template_changes(review):
            _update(edit)


def _create(review: Review, intent: Intent, backend: Backend) -> None:
    if POD_SET in review.labels or _SPARK_ROLE in review.labels or controller_of(review.object):
        if drop_unbacked_annotation(review, intent):
            return
        _check_paid(review, intent)
    check_profiles(review, intent)
    charge(review, intent, backend)


def _check_paid(review: Review, intent: Intent) -> None:
    """Kueue charged this Pod's template, not the Pod: raising its charge now would only hide the shortfall."""
    settings, pod = review.settings, intent.template
    admitted = POD_SET in review.labels
    if not intent.requests or (settings.backend == "das" and _is_das_arithmetic(intent)):
        return
    seen_by_kueue = set(intent.in_resources)
    if admitted and settings.das.request_devices:  # Kueue is then told to ignore DAS's resources
        seen_by_kueue = intent.plain
    unseen = {
        name: ask
        for name, ask in intent.requests.items()
        if (name not in seen_by_kueue or (admitted and ask.fallbacks))
        and not (settings.backend == "dra" and has_claim(pod, name, ask, settings))
    }
    if (owed := pod_gb(pod.containers, unseen, settings.backend)) > intent.total_charged_gb:
        raise Refused(
            Reason.NOT_CHARGED,
            pod.node.path("metadata", "annotations"),
            f"promise {owed} GB of slices, but the Pod's template was charged {intent.total_charged_gb}",
            "ask for the slices in the workload's container resources, and create the workload again",
        )


def _is_das_arithmetic(intent: Intent) -> bool:
    """The DAS webhook lists an init container's slices beside the others', but charges only the larger."""
    promised = intent.das_annotation if intent.das_annotation and not intent.in_resources else {}
    amounts = [profile.gb * count for profile, count in promised.items()]
    return bool(amounts) and max(amounts) <= intent.total_charged_gb and sum(amounts) <= sum(intent.charged_gb.values())


def _update(edit: Change) -> None:
    pod = edit.template
    for name, value in edit.found.annotations.items():
        if value != edit.stored.annotations.get(name):
            raise _frozen(pod.annotation_path(name))
    if not edit.as_stored:
        raise _frozen(pod.node.path("spec"))
    edit.restore()


def _frozen(path: str) -> Refused:
    return Refused(Reason.FROZEN, path, "a Pod's slices cannot change", "delete the Pod and create it again")
