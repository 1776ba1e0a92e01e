"""What a template is to become. The charge rule starts a plan, and the back end completes it."""

from typing import Any, Protocol

from handlers.core.request.intent import Intent
from handlers.core.request.record import Record, format_record, parse_record
from handlers.core.request.resources import is_zero
from handlers.core.review.subject import Subject
from handlers.core.template.arithmetic import charges
from handlers.core.template.template import OwnedFields, Resources
from handlers.gpu.profile import total_gb
from handlers.gpu.request import SliceRequest, SliceRequests
from handlers.kube.names import DEFAULT_SCHEDULER, GPU_MEMORY, RECORD, RUNTIME_CLASS, SCHEDULER
from handlers.kube.quantity import format_bytes, parse_whole
from handlers.kube.unstructured import Json


def _put(wanted: Json, found: Json, name: str, amount: int) -> None:
    if name in found and parse_whole(found[name]) == amount:
        wanted[name] = found[name]  # an equal amount keeps its spelling: the API server writes 1000 as "1k"
    elif name == GPU_MEMORY and parse_whole(format_bytes(amount)) == amount:  # the API server takes no fraction
        wanted[name] = format_bytes(amount)
    else:
        wanted[name] = str(amount)


class Scheduling(Protocol):
    """The part of a `Backend` that a plan consults."""

    def can_replace(self, field: str, value: Any) -> bool: ...
    def reads_zero_as_one(self, scheduler: Any) -> bool: ...


class Plan:
    """Starts as the template with everything of ours taken out."""

    def __init__(self, intent: Intent, subject: Subject, backend: Scheduling) -> None:
        self._backend = backend
        self._subject, self.intent, self.template = subject, intent, intent.template
        self.is_pod = subject.kind.stage == "pod"
        self.resources: list[Resources] = [({}, {}) for _ in intent.found.resources]
        self.annotations: Json = {}
        self.fields = dict(intent.found.fields)
        if subject.kind.keeps_workload and subject.managed:
            del self.fields[RUNTIME_CLASS]  # Kueue would never let it go again. Each Pod gets it when it is created.
        self.record: Record | None = Record(dict(intent.requests)) if intent.requests else None
        """None to keep no record."""
        self.carries = self.template.always_carries or intent.found.carried is not None
        """Whether the record goes in a container's environment too."""
        if intent.record or (intent.das_annotation and not (self.is_pod and intent.in_resources)):
            self._take_out(intent.prior(subject.settings))

    def _take_out(self, prior: Record) -> None:
        """The back end writes its fields again, by today's settings."""
        for name, value in prior.written.items():
            if self.fields.get(name) == value:
                self.fields[name] = prior.replaced.get(name)
            if self.record and self.intent.record and (self.is_pod or name not in self.fields):
                self.record.written[name] = value  # the parent's, passed on as they are
                if name in prior.replaced:
                    self.record.replaced[name] = prior.replaced[name]
        if self.record and self.is_pod:  # another webhook may be about to add these containers
            present = {container.name for container in self.template.containers}
            self.record.containers |= {name: r for name, r in prior.containers.items() if name not in present}

    def put(self, container: int, name: str, amount: int, in_requests: bool = True) -> None:
        """Put a resource in a container's limits and, unless told otherwise and it is not there, in its requests."""
        wanted, found = self.resources[container], self.intent.found.resources[container]
        _put(wanted[0], found[0], name, amount)
        if in_requests or name in found[1]:
            _put(wanted[1], found[1], name, amount)

    def charge(self, pod_gb: int) -> None:
        requests = self.intent.requests
        if any(request.is_priced_by_model for request in requests.values()):
            requests = self._at_least_gb(pod_gb)
        charged = charges(self.template.containers, requests, pod_gb)
        # Kueue holds the requests of these kinds immutable, so we add none where the user wrote none.
        adds_requests = not self._subject.kind.keeps_workload
        for index, container in enumerate(self.template.containers):
            if container.name in charged:
                in_requests = adds_requests or bool(self.intent.found.resources[index][1])
                self.put(index, self._subject.settings.quota_resource, charged[container.name], in_requests)
                if self.record and container.name not in self.record.containers:
                    self.record.containers[container.name] = SliceRequest({})

    def _at_least_gb(self, pod_gb: int) -> SliceRequests:
        """The requests as they are charged. Those by memory leave it to the Workload to pay for a dearer model."""
        requests, kind = self.intent.requests, self._subject.kind
        if pod_gb == sum(request.gb for request in requests.values()):
            return requests
        # Kueue leaves a StatefulSet's annotations out of its Workload, and an in-house integration may too.
        if kind.keeps_workload or any(each.kind == kind.name for each in self._subject.settings.kinds):
            self.carries = True
        return {
            name: SliceRequest(min(request.alternatives, key=total_gb)) if request.is_priced_by_model else request
            for name, request in requests.items()
        }

    def keep(self) -> None:
        """Leave the template as it was found, and write no record."""
        found = self.intent.found
        self.resources = [(dict(limits), dict(requests)) for limits, requests in found.resources]
        self.annotations, self.fields, self.record = dict(found.annotations), dict(found.fields), None

    def fill(self, name: str, value: str | int) -> bool:
        """Set a field if the template has it and it holds no choice of the user's. False if it does."""
        present = self.fields.get(name, self.intent.found.fields.get(name, value))
        if present == value:
            return True
        if not self._backend.can_replace(name, present):
            return False
        if name not in self.fields:
            return True
        self.fields[name] = value
        if self.record and not self.is_pod:  # nothing is ever taken out of a stored Pod
            self.record.written[name] = value
            # Built-in kinds arrive with the default scheduler whether or not the user wrote it.
            if present and present != DEFAULT_SCHEDULER:
                self.record.replaced[name] = present
        return True

    def commit(self) -> None:
        found = self.intent.found
        record = format_record(self.record) if self.record else None
        if record:
            self.annotations[RECORD] = record
        for wanted, resources in zip(self.resources, found.resources, strict=True):
            for name in resources[0] | resources[1]:
                if is_zero(resources, name):
                    self._settle_zero(name, wanted, resources)
        keeps_env = self.is_pod and not self._carries_other_slices()
        carried = found.carried if keeps_env else record if self.carries else None
        self.template.write(OwnedFields(self.resources, self.annotations, self.fields, carried), found)

    def _carries_other_slices(self) -> bool:
        """Whether a new Pod's environment was copied from elsewhere. Its Workload would be counted by that."""
        if self.intent.found.carried is None or self._subject.old is not None:
            return False
        try:
            carried = parse_record(self.intent.found.carried).containers
        except ValueError:
            return True
        return any(carried.get(name) != request for name, request in self.intent.requests.items())

    def _settle_zero(self, name: str, wanted: Resources, found: Resources) -> None:
        """A LimitRange with a maximum refuses a Pod unless every container has the key, so zeros stay if they can."""
        buys_slice = name != GPU_MEMORY and self._backend.reads_zero_as_one(self.fields.get(SCHEDULER))
        stays = name == self._subject.settings.quota_resource or (self.is_pod and not buys_slice)
        if is_zero(wanted, name):  # and so is not replaced by a charge or a device
            for section, found_section in zip(wanted, found, strict=True):
                if stays and name in found_section:
                    section[name] = found_section[name]
                else:
                    section.pop(name, None)
