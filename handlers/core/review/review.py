"""One review, as the rules see it: the subject with its templates, among the kinds and under a back end."""

from handlers.core.facts import Facts
from handlers.core.request.intent import Intent
from handlers.core.request.precedence import NO_UPDATE, Origin, Update
from handlers.core.request.reading import read_intent
from handlers.core.review.charging import charged_on
from handlers.core.review.context import BaseContext
from handlers.core.review.queue import Queue
from handlers.core.review.subject import Request, Subject
from handlers.core.template.kind import Kind
from handlers.core.template.template import OwnedFields, Template, by_name
from handlers.kube.objects import controller_of
from handlers.kube.unstructured import items, text


class Review(Subject):
    def __init__(self, request: Request, kind: Kind, context: BaseContext, facts: Facts | None) -> None:
        super().__init__(request, kind, context.settings, facts)
        self.context, self.backend = context, context.backend
        self.templates: list[Template] = []
        self.old_templates: list[Template] = []
        self._queue: Queue | None = None
        self.is_child = context.kinds.is_parent(self.owner)
        self.is_top_level = not (context.kinds.is_parent(controller_of(request.old)) if request.old else self.is_child)
        """Whether a user's own choices apply here, rather than a parent's. It goes by the stored object, so that an
        update cannot exempt itself. A MultiKueue worker's copy is top-level too, since anyone can write its label."""
        self.charged_on = charged_on(kind, request.object, context)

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

    def its_queue(self) -> Queue:
        """Raises FactMissing, so ask only where the answer matters."""
        if self._queue is None:
            name = text(self.object, "spec", "queueName") if self.kind.stage == "reservation" else self.queue
            self._queue = Queue(self.context, self.facts, self.request.namespace, name)
        return self._queue

    def read_intent(
        self, template: Template, origin: Origin, found: OwnedFields | None = None, update: Update = NO_UPDATE
    ) -> Intent:
        """Of a template under review, whose requests by memory are answered for its queue. Raises Refused."""
        return read_intent(template, self.context, origin, found, update, self.own_models)

    def own_models(self) -> set[str]:
        return self.its_queue().own_models()

    @property
    def kind_of_job(self) -> Kind | None:
        """For a Workload: the kind that it was made from."""
        owners = items(self.object, "metadata", "ownerReferences")
        return self.context.kinds.of(owners[0]) if owners else None
