"""What any object's metadata and status say."""

from typing import Any

from handlers.kube.names import ELASTIC, LAST_APPLIED, QUEUE
from handlers.kube.unstructured import Json, dig, items, mapping, parse_object, text

_ENDED = ("Complete", "Completed", "Succeeded", "Failed", "COMPLETED", "FAILED")

_STATE_FIELDS = (("jobDeploymentStatus",), ("phase",), ("applicationState", "state"))


def queue_of(obj: Json) -> str:
    return text(obj, "metadata", "labels", QUEUE)


def controller_of(obj: Json) -> Any:
    """The reference to the object's controlling owner, or None."""
    for owner in items(obj, "metadata", "ownerReferences"):
        if dig(owner, "controller") is True:
            return owner
    return None


def is_elastic(obj: Json) -> bool:
    return text(obj, "metadata", "annotations", ELASTIC) == "true"


def is_being_deleted(obj: Json) -> bool:
    return bool(dig(obj, "metadata", "deletionTimestamp"))


def has_ended(obj: Json) -> bool:
    """Pods tell by their phase, and most operators by a condition."""
    return any(dig(obj, "status", *keys) in _ENDED for keys in _STATE_FIELDS) or any(
        dig(condition, "type") in _ENDED and dig(condition, "status") == "True"
        for condition in items(obj, "status", "conditions")
    )


def last_applied(obj: Any) -> Json:
    """The manifest of the last client-side apply, or nothing."""
    return parse_object(text(obj, "metadata", "annotations", LAST_APPLIED))


def name_of(obj: Json) -> str:
    return text(obj, "metadata", "name")


def namespace_of(obj: Json) -> str:
    return text(obj, "metadata", "namespace")


def uid_of(obj: Json) -> str:
    return text(obj, "metadata", "uid")


def labels_of(obj: Json) -> Json:
    return mapping(obj, "metadata", "labels")


def condition(obj: Json, name: str) -> Json:
    return next((each for each in items(obj, "status", "conditions") if dig(each, "type") == name), {})


def is_true(obj: Json, name: str) -> bool:
    return condition(obj, name).get("status") == "True"


def cohort_of(obj: Json) -> str:
    """A ClusterQueue's cohort, which v1beta1 has under `cohort`, or a Cohort's parent."""
    return text(obj, "spec", "cohortName") or text(obj, "spec", "cohort") or text(obj, "spec", "parentName")
