"""One object under review, as the rules see it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec, TypeVar

from handlers.core.decision import Decision
from handlers.core.facts import Facts
from handlers.core.refusal import Refusal, Refused
from handlers.core.review.context import BaseContext
from handlers.core.scope import is_in_scope, is_managed
from handlers.core.template.kind import Kind
from handlers.core.template.template import Template, by_name
from handlers.kube.names import MULTIKUEUE_ORIGIN, POD_SET, QUEUE, SUSPENDING_PARENT
from handlers.kube.objects import controller_of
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


class Review:
    """Rules edit `root` in place, so each sees the work of those before it."""

    def __init__(self, request: Request, kind: Kind, context: BaseContext, facts: Facts | None) -> None:
        self.request, self.kind, self.object, self.old = request, kind, request.object, request.old
        self.context, self.settings, self.backend, self.facts = context, context.settings, context.backend, facts
        self.decision = Decision()
        self.root = Cursor(request.object, "", self.decision.patch)
        self.templates: list[Template] = []
        self.old_templates: list[Template] = []
        self.labels = mapping(request.object, "metadata", "labels")
        self.queue = text(self.labels, QUEUE)
        self.in_scope = is_in_scope(request.namespace, self.settings, facts)
        """Whether Kueue manages anything in this namespace."""
        self.managed = self.manages(request.object)
        self.was_managed = request.old is not None and self.manages(request.old)

    def manages(self, obj: Json) -> bool:
        """Whether Kueue manages this object of the review's namespace."""
        return self.in_scope and is_managed(obj, self.settings)

    def read_templates(self) -> None:
        """Raises TooMany."""
        self.templates = self.kind.templates(self.root)
        if self.old is not None:
            self.old_templates = self.kind.templates_of(self.old)

    def named_pairs(self) -> dict[str, tuple[Template, Template | None]]:
        """Each template, with the stored one of the same name."""
        stored = by_name(self.old_templates)
        return {name: (template, stored.get(name)) for name, template in by_name(self.templates).items()}

    @property
    def pairs(self) -> list[tuple[Template, Template | None]]:
        return [*self.named_pairs().values()]

    @property
    def is_child(self) -> bool:
        return self._has_parent(self.object)

    @property
    def is_top_level(self) -> bool:
        """Whether a user's own choices apply here, rather than a parent's or a MultiKueue manager's.

        It goes by the stored object, so that an update cannot exempt itself.
        """
        obj = self.old or self.object
        return MULTIKUEUE_ORIGIN not in mapping(obj, "metadata", "labels") and not self._has_parent(obj)

    def _has_parent(self, obj: Json) -> bool:
        """Whether Kueue accounts for the object through its owner. A CronJob's Jobs stand for themselves."""
        owner = controller_of(obj)
        kind = None if owner is None else self.context.kinds.of(owner)
        return kind is not None and kind.stage != "unqueued"

    @property
    def is_counted_from_template(self) -> bool:
        """Whether Kueue counts this Pod by its parent's template, so that nothing added since is counted."""
        parent = text(self.object, "metadata", "annotations", SUSPENDING_PARENT)
        return POD_SET in self.labels or parent not in ("", "deployment")

    @property
    def charges_pods_instead(self) -> bool:
        return self.kind.workload_per_pod and self.settings.charge_deployments == "pods" and not self.is_child

    @property
    def stays_running(self) -> bool:
        """Unsuspended before and after. Kueue's own edits to a template all start or end suspended."""
        suspend = self.kind.suspend
        return bool(suspend and self.old and not dig(self.old, *suspend) and not dig(self.object, *suspend))

    def warn(self, warning: str) -> None:
        _note(self.decision.warnings, warning)

    def refuse(self, refusal: Refusal) -> None:
        _note(self.decision.refusals, refusal)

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
