"""What Kueue manages, as far as our settings mirror its own."""

from handlers.core.facts import NAMESPACE, Facts
from handlers.core.settings import Settings
from handlers.kube.names import NAMESPACE_NAME
from handlers.kube.objects import queue_of
from handlers.kube.selectors import matches
from handlers.kube.unstructured import Json


def is_in_scope(namespace: str, settings: Settings, facts: Facts | None) -> bool:
    """Whether `managedNamespaceSelector` takes in a namespace. One that is unknown has only the label of its name."""
    selector = settings.managed_namespace_selector
    if not selector.match_labels and not selector.match_expressions:
        return True
    labels = facts.get(NAMESPACE, "", namespace) if facts is not None and selector.reads_labels else None
    return matches({**(labels or {}), NAMESPACE_NAME: namespace}, selector.requirements)


def is_managed(obj: Json, settings: Settings) -> bool:
    """For an object in a namespace that is in scope."""
    return settings.manage_jobs_without_queue_name or bool(queue_of(obj))
