"""One object under review, as the rules see it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import ParamSpec, Protocol, TypeVar

from handlers.core.decision import Decision
from handlers.core.facts import Facts
from handlers.core.kind import Kind, Registry
from handlers.core.memo import Memo
from handlers.core.refusal import Refused
from handlers.core.settings import Settings
from handlers.core.template import Template, by_name
from handlers.kube.names import MULTIKUEUE_ORIGIN, QUEUE
from handlers.kube.objects import controller_of, queue_of
from handlers.kube.patch import Node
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


def is_managed(obj: Json, settings: Settings) -> bool:
    return settings.manage_jobs_without_queue_name or bool(queue_of(obj))


class Surroundings(Protocol):
    """What a review needs of handlers.Context, which the core cannot import: it holds the kinds."""

    settings: Settings
    facts: Facts | None
    kinds: Registry
    memo: Memo


class Review:
    """Rules edit `root` in place, so each sees the work of those before it."""

    def __init__(self, request: Request, kind: Kind, context: Surroundings) -> None:
        self.request, self.kind, self.object, self.old = request, kind, request.object, request.old
        self.settings, self.facts, self.kinds, self.memo = context.settings, context.facts, context.kinds, context.memo
        self.decision = Decision()
        self.root = Node(request.object, "", self.decision.patch)
        self.templates = kind.templates(self.root)
        self.labels = mapping(request.object, "metadata", "labels")
        self.queue = text(self.labels, QUEUE)
        self.managed = bool(self.queue) or self.settings.manage_jobs_without_queue_name

    @cached_property
    def pairs(self) -> list[tuple[Template, Template | None]]:
        """Each template, with the stored one of the same name."""
        stored = by_name(self.old_templates)
        return [(template, stored.get(name)) for name, template in by_name(self.templates).items()]

    @cached_property
    def old_templates(self) -> list[Template]:
        return self.kind.templates_of(self.old or {})

    @cached_property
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
        return owner is not None and self.kinds.of(owner) is not None

    @property
    def stays_running(self) -> bool:
        """Unsuspended before and after. Kueue's own edits to a template all start or end suspended."""
        suspend = self.kind.suspend
        return bool(suspend and self.old and not dig(self.old, *suspend) and not dig(self.object, *suspend))

    def warn(self, warning: str) -> None:
        _note(self.decision.warnings, warning)

    def attempt(self, step: Callable[P, object], *args: P.args, **kwargs: P.kwargs) -> None:
        """Run one step and note its refusal, so that the user learns of every fault at once."""
        try:
            step(*args, **kwargs)
        except Refused as refused:
            _note(self.decision.refusals, refused.refusal)


def _note(notes: list[T], note: T) -> None:
    if len(notes) < _MOST_NOTES and note not in notes:
        notes.append(note)
