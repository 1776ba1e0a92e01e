"""The object under review, what its metadata says of it, and the decision so far."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from handlers.core.decision import Decision
from handlers.core.facts import Facts, Source
from handlers.core.refusal import Refusal, Refused
from handlers.core.scope import is_in_scope, is_managed
from handlers.core.settings import Settings
from handlers.core.template.kind import Kind
from handlers.kube.names import POD_GROUP, POD_SET, PREBUILT_WORKLOAD, QUEUE, SUSPENDING_PARENT
from handlers.kube.objects import controller_of, labels_of
from handlers.kube.patch import Cursor, FieldError
from handlers.kube.unstructured import Json, dig, mapping, text

P = ParamSpec("P")
T = TypeVar("T")

_MOST_NOTES = 32


@dataclass(slots=True)
class Request:
    object: Json
    old: Json | None = None
    """None on CREATE. It is read only to learn what changed."""
    namespace: str = "default"
    field_manager: str = ""
    user: str = ""


class Subject:
    """Rules edit `root` in place, so each sees the work of those before it."""

    def __init__(self, request: Request, kind: Kind, settings: Settings, facts: Facts | None) -> None:
        self.request, self.kind, self.object, self.old = request, kind, request.object, request.old
        self.settings, self.facts = settings, facts
        self.decision = Decision()
        self.root = Cursor(request.object, "", self.decision.patch)
        self.labels = labels_of(request.object)
        self.queue = text(self.labels, QUEUE)
        self.owner = controller_of(request.object)
        """The reference to its controller, or None."""
        self.in_scope = is_in_scope(request.namespace, settings, facts)
        """Whether Kueue manages anything in this namespace."""
        self.managed = self.manages(request.object)
        self.was_managed = request.old is not None and self.manages(request.old)

    def manages(self, obj: Json) -> bool:
        """Whether Kueue manages this object of the review's namespace."""
        return self.in_scope and is_managed(obj, self.settings)

    def fact(self, source: Source[T], name: str) -> T | None:
        """Of an object in this namespace, or a cluster-wide one. None if there is none, or no cluster to ask."""
        namespace = self.request.namespace if source.namespaced else ""
        return None if self.facts is None else self.facts.get(source, namespace, name)

    @property
    def annotations(self) -> Json:
        return mapping(self.object, "metadata", "annotations")

    @property
    def is_in_pod_group(self) -> bool:
        return POD_GROUP in self.labels or POD_GROUP in self.annotations

    @property
    def recreate(self) -> str:
        """The remedy where nothing less will do."""
        return f"delete the {self.kind.name} and create it again"

    @property
    def prebuilt_workload(self) -> str:
        """The name of the Workload that the object says is its own. To Kueue an empty mark is no mark."""
        return text(self.object, "metadata", "annotations", PREBUILT_WORKLOAD) or text(self.labels, PREBUILT_WORKLOAD)

    @property
    def is_counted_from_template(self) -> bool:
        """Whether Kueue counts this Pod by its parent's template, so that nothing added since is counted."""
        parent = text(self.object, "metadata", "annotations", SUSPENDING_PARENT)
        return POD_SET in self.labels or parent not in ("", "deployment")

    @property
    def is_counted_from_pod(self) -> bool:
        """Whether Kueue builds a Workload from this Pod. An exported Pod may bear the marks of an earlier life."""
        return self.managed and (self.owner is None or not self.is_counted_from_template)

    @property
    def stays_running(self) -> bool:
        """Unsuspended before and after. Kueue's own edits to a template all start or end suspended."""
        suspend = self.kind.suspend
        return bool(suspend and self.old and not dig(self.old, *suspend) and not dig(self.object, *suspend))

    @property
    def is_being_suspended(self) -> bool:
        """The one write in which Kueue restores the templates of a job whose request can change."""
        suspend = self.kind.suspend
        return bool(suspend and dig(self.object, *suspend) and not dig(self.old, *suspend))

    def warn(self, warning: str) -> None:
        _note(self.decision.warnings, warning)

    def refuse(self, refusal: Refusal) -> None:
        _note(self.decision.refusals, refusal)

    def require(self, template: Json) -> None:
        """Have a ResourceClaimTemplate made before the object is."""
        if template not in self.decision.prerequisites:
            self.decision.prerequisites.append(template)

    def attempt(self, step: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """Run one step and note its refusal, so that the user learns of every fault at once."""
        try:
            step(*args, **kwargs)
        except Refused as refused:
            self.refuse(refused.refusal)
        except FieldError as error:
            self.refuse(Refusal.of(error))


def _note(notes: list[T], note: T) -> None:
    if len(notes) < _MOST_NOTES and note not in notes:
        notes.append(note)
