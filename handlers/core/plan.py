"""What a template is to become. The charge rule starts a plan, a back end finishes it."""

from typing import Any

from handlers.core.intent import Intent
from handlers.core.record import Record, format_record
from handlers.core.settings import Settings
from handlers.core.slice_request import SliceRequest
from handlers.core.template import OwnedFields
from handlers.kube.names import RECORD, RUNTIME_CLASS, SCHEDULER
from handlers.kube.quantity import parse_whole
from handlers.kube.unstructured import Json

_DEFAULTS = {SCHEDULER: "default-scheduler", RUNTIME_CLASS: "nvidia"}


def is_vacant(field: str, value: Any) -> bool:
    """Whether a field holds no choice that the user would miss."""
    return value is None or value == "" or value == _DEFAULTS.get(field)


def _put(wanted: Json, found: Json, name: str, amount: int) -> None:
    # An equal amount keeps its spelling: the API server writes 1000 as "1k".
    wanted[name] = found[name] if name in found and parse_whole(found[name]) == amount else str(amount)


class Plan:
    """Starts as the template with everything of ours taken out."""

    __slots__ = ("annotations", "fields", "intent", "is_pod", "record", "resources", "template", "warnings")

    def __init__(self, intent: Intent, settings: Settings, is_pod: bool = False) -> None:
        self.intent, self.template, self.is_pod = intent, intent.template, is_pod
        self.resources: list[tuple[Json, Json]] = [({}, {}) for _ in intent.found.resources]
        self.annotations: Json = {}
        self.warnings: list[str] = []
        self.fields = fields = dict(intent.found.fields)
        self.record: Record | None = Record(dict(intent.requests)) if intent.requests else None
        """None to keep no record."""
        if intent.record or intent.das_annotation:
            prior = intent.prior(settings)
            for name, value in prior.written.items():
                if name in fields and not is_pod:
                    if fields[name] == value:
                        fields[name] = prior.replaced.get(name)
                elif self.record and intent.record:  # the parent's, passed on as they are
                    self.record.written[name] = value
                    if name in prior.replaced:
                        self.record.replaced[name] = prior.replaced[name]

    def put(self, container: int, name: str, amount: int, limit_is_enough: bool = False) -> None:
        """Put a resource in a container's limits and requests."""
        wanted, found = self.resources[container], self.intent.found.resources[container]
        _put(wanted[0], found[0], name, amount)
        if name in found[1] or not limit_is_enough:
            _put(wanted[1], found[1], name, amount)

    def charge(self, quota: str, charges: dict[str, int]) -> None:
        for index, container in enumerate(self.template.containers):
            if container.name in charges:
                self.put(index, quota, charges[container.name])
                if self.record and container.name not in self.record.containers:
                    self.record.containers[container.name] = SliceRequest({})

    def keep(self) -> None:
        """Leave the template as it was found, with no record."""
        found = self.intent.found
        self.resources, self.annotations, self.fields = found.resources, found.annotations, dict(found.fields)
        self.record = None

    def fill(self, name: str, value: str | int) -> bool:
        """Set a field if the template has it and it is vacant. False if it holds another choice."""
        present = self.fields.get(name, value)
        if present == value:
            return True
        if not is_vacant(name, present):
            return False
        self.fields[name] = value
        if self.record and not self.is_pod:  # nothing is ever taken out of a Pod
            self.record.written[name] = value
            # Built-in kinds arrive with the default scheduler whether or not the user wrote it.
            if present and name != SCHEDULER:
                self.record.replaced[name] = present
        return True

    def commit(self) -> OwnedFields:
        record = format_record(self.record) if self.record else None
        if record:
            self.annotations[RECORD] = record
        wanted = OwnedFields(self.resources, self.annotations, self.fields, record)
        self.template.write(wanted, self.intent.found)
        return wanted
