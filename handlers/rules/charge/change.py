"""What an update does to a template's GPU request.

A stored template holds a charge and a record, while its manifest names slices. So applying the same manifest again
looks like a change, and taking a slice out of it looks like none. `_EFFECTS` tells which it is: the first row whose
test holds decides.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from handlers.core.refusal import Refused
from handlers.core.request.intent import Intent
from handlers.core.request.models import choose_again, reachable_models, serving_models
from handlers.core.request.precedence import AS_WRITTEN, CHILD, FROM_TEMPLATE, NO_UPDATE, OWN_POD, Update
from handlers.core.request.reading import read_intent
from handlers.core.request.record import Record
from handlers.core.review.review import Review
from handlers.core.template.template import Container, OwnedFields, Resources, Template
from handlers.kube.names import CONTAINER_FALLBACK, FALLBACK, RECORD, WHOLE_GPU
from handlers.kube.quantity import by_value
from handlers.kube.unstructured import Json
from handlers.rules.charge.applied import dropped_from_manifest

# `kubectl patch` merges a map's keys. Every other client states what a container should ask for.
_MERGING_MANAGER = "kubectl-patch"


class Effect(Enum):
    UNTOUCHED = auto()
    """Our fields are as they were stored."""
    RESTATED = auto()
    """The same request in other words, as when a manifest is applied again. What was stored is put back."""
    ROLLED_BACK = auto()
    """Kueue has stopped the job and restored its Workload's annotations, which may be older than those stored."""
    EDITED = auto()
    """The request has changed."""


class _Held(NamedTuple):
    """A container's slices and charge."""

    name: str
    role: str
    limits: Json
    requests: Json


class Change:
    """`taken_out` are the containers whose request the update has removed from its manifest."""

    def __init__(self, review: Review, template: Template, before: Template | None, taken_out: set[str]) -> None:
        quota = review.settings.quota_resource
        self._review, self.template, self.before, self._taken_out = review, template, before, taken_out
        if taken_out:
            self._taken_out = taken_out & {container.name for container in template.containers}
        self._is_pod = review.kind.stage == "pod"
        self.found = template.read(quota)
        self.stored = before.read(quota) if before else OwnedFields([], {}, {})
        self._bears_ours = bool(self.stored.annotations) or self._is_pod
        """Whether the stored template may hold anything of ours to put back or to take out."""
        self._held, self._was_held = _held(template, self.found), _held(before, self.stored)
        self.has_left_its_models = self._has_left_its_models()
        """Whether a new selector or affinity rules out every model that has the stored slices."""
        self.effect = Effect.EDITED
        for holds, effect in _EFFECTS:
            if holds(self):
                self.effect = effect
                break

    @property
    def request_changed(self) -> bool:
        return self.effect is Effect.EDITED

    @property
    def is_written_whole(self) -> bool:
        """Whether nothing is left of our annotations or the charge, as when a manifest replaces the template."""
        quota = self._review.settings.quota_resource
        return not self.found.annotations and not any(quota in held.limits for held in self._held)

    @cached_property
    def intent(self) -> Intent:
        """Raises Refused."""
        context, template = self._review.context, self.template
        origin = OWN_POD if self._is_pod else CHILD if self._review.is_child else AS_WRITTEN
        intent = self._review.read_intent(
            template, origin, self.found, self._update() if self._bears_ours else NO_UPDATE
        )
        if self.has_left_its_models:
            choose_again(template, intent.requests, context, self._review.own_models)
        return intent

    @cached_property
    def old_intent(self) -> Intent | None:
        """None if there was no such template, or its request cannot be read."""
        if not self.before:
            return None
        origin, update = FROM_TEMPLATE if self._is_pod else CHILD if self._review.is_child else AS_WRITTEN, NO_UPDATE
        if self.stored.annotations and RECORD not in self.stored.annotations:
            with suppress(Refused):
                update = Update(hints={name: new.slices for name, new in self.intent.requests.items()})
        try:
            return read_intent(self.before, self._review.context, origin, self.stored, update)
        except Refused:
            return None

    def restore(self) -> None:
        """Leave the template as it was stored, unless its request has changed."""
        template, found = self.template, self.found
        match self.effect:
            case Effect.RESTATED:
                template.write(self._stored_in_order(), found)
            case Effect.ROLLED_BACK:
                template.write(replace(found, annotations=self.stored.annotations), found)
                if self.before:  # the user's own lists went back with the record
                    keys = (*template.layout.metadata, "annotations")
                    template.cursor.update(keys, self.before.own_fallbacks, template.own_fallbacks)

    def revert(self) -> None:
        """Put the stored request back, whatever has been sent or written since."""
        self.template.write(self._stored_in_order(), self.template.read(self._review.settings.quota_resource))

    def _is_kueues_restore(self) -> bool:
        return (
            self.found.annotations != self.stored.annotations
            and self._review.is_being_suspended
            and self.found.carried == self.stored.carried
            and _equal(self._held, self._was_held)
        )

    def _is_reshaped(self) -> bool:
        """Whether what was stored would not fit the template any more."""
        if not self.before or (self._is_pod and self._taken_out):
            return True
        return _counter(self.template) != _counter(self.before)

    def _has_all_as_stored(self) -> bool:
        has_our_fields = (self.found.fields, self.found.carried) == (self.stored.fields, self.stored.carried)
        return has_our_fields and not self._taken_out and self._holds_the_same()

    def _holds_the_same(self) -> bool:
        """This needs no parsing, so it holds for a stored request that we would refuse today."""
        if self.found.annotations != self.stored.annotations or not _equal(self._held, self._was_held):
            return False
        return not (self._held and self._review.backend.has_fallbacks) or _lists(self.template) == _lists(self.before)

    def _has_left_its_models(self) -> bool:
        context, template, before = self._review.context, self.template, self.before
        if not context.listed or self._is_pod or not before or template.is_admitted or before.is_admitted:
            return False
        models = reachable_models(template, context)
        if models.keys() == reachable_models(before, context).keys():
            return False
        with suppress(Refused):
            requests = read_intent(before, context, CHILD, self.stored).requests
            return bool(requests) and not serving_models(models, [*requests.values()])
        return False

    def _stored_in_order(self) -> OwnedFields:
        stored, before = self.stored, self.before.containers if self.before else []
        resources = {container.name: held for container, held in zip(before, stored.resources, strict=True)}
        for container, (limits, requests) in zip(self.template.containers, self.found.resources, strict=True):
            counts_slices = WHOLE_GPU in limits or WHOLE_GPU in requests
            if counts_slices and (was := next((each for each in before if each.name == container.name), None)):
                resources[was.name] = _with_whole_gpus(resources[was.name], was)
        in_order = [resources.get(container.name, ({}, {})) for container in self.template.containers]
        return OwnedFields(in_order, stored.annotations, stored.fields, stored.carried)

    def _update(self) -> Update:
        review, quota = self._review, self._review.settings.quota_resource
        # A list that was replaced whole, or a revision that was rolled back, loses the charge itself.
        had, has = ({h.name for h in side if quota in h.limits | h.requests} for side in (self._was_held, self._held))
        gone = {container.name for container in self.template.containers} & had - has
        merges = review.request.field_manager == _MERGING_MANAGER
        erased = all(self.stored.annotations.get(key) == value for key, value in self.found.annotations.items())
        return Update(
            taken_out=frozenset(gone | self._taken_out),
            # A patch that replaces the limits, and does not merge into them, leaves no charge there.
            merging=frozenset(held.name for held in self._held if merges and quota in held.limits),
            erased=self.stored.annotations if erased else None,
        )

    def _is_restated(self) -> bool:
        """Whether the update asks for the same in other words, as applying a manifest again does."""
        found, stored = self.found, self.stored
        if found.annotations.get(RECORD) not in (None, stored.annotations.get(RECORD)):
            return False
        try:
            new = self.intent
        except Refused:
            return False
        if not (old := self.old_intent) or new.requests != old.requests:
            return False
        holders = {held.name: held.role for held in self._was_held}
        if list(holders.items()) != [(c.name, c.role) for c in self.template.containers if c.name in holders]:
            return False
        return self._lacks_only_our_fields(old.prior(self._review.settings))

    def _lacks_only_our_fields(self, prior: Record) -> bool:
        for name, value in self.found.fields.items():
            was = self.stored.fields.get(name)
            is_ours = self._is_pod or prior.written.get(name) == was
            is_replaced = value == prior.replaced.get(name) or self._review.backend.can_replace(name, value)
            if value != was and not (is_ours and is_replaced):
                return False
        return True

    @property
    def leaves_containers_alone(self) -> bool:
        """Whether, now that the template is written, its containers hold just what they did."""
        written = self.template.read(self._review.settings.quota_resource)
        return written.carried == self.stored.carried and _equal(_held(self.template, written), self._was_held)


_EFFECTS: tuple[tuple[Callable[[Change], bool], Effect], ...] = (
    (Change._is_kueues_restore, Effect.ROLLED_BACK),
    (lambda change: change.has_left_its_models, Effect.EDITED),
    (lambda change: not change._bears_ours and change._holds_the_same(), Effect.UNTOUCHED),
    (lambda change: not change._bears_ours or change._is_reshaped(), Effect.EDITED),
    (Change._has_all_as_stored, Effect.UNTOUCHED),
    (Change._is_restated, Effect.RESTATED),
)


def _with_whole_gpus(held: Resources, stored: Container) -> Resources:
    """Up to 0.3.0, `nvidia.com/gpu` beside an amount of memory was whole GPUs, and stayed in the template."""
    limits, requests = (
        {name: amount for name, amount in stored.section(key).items() if name == WHOLE_GPU}
        for key in ("limits", "requests")
    )
    return held[0] | limits, held[1] | requests


def template_changes(review: Review) -> list[Change]:
    dropped = dropped_from_manifest(review)
    return [Change(review, *pair, dropped.get(name, set())) for name, pair in review.named_pairs().items()]


def _held(template: Template | None, owned: OwnedFields) -> list[_Held]:
    containers = template.containers if template else []
    return [
        _Held(container.name, container.role, limits, requests)
        for container, (limits, requests) in zip(containers, owned.resources, strict=True)
        if limits or requests
    ]


def _equal(first: list[_Held], second: list[_Held]) -> bool:
    """Kueue and the API server spell quantities their own way."""

    def values(side: list[_Held]) -> list[object]:
        return [(held.name, held.role, by_value(held.limits), by_value(held.requests)) for held in side]

    return first == second or values(first) == values(second)


def _lists(template: Template | None) -> Json | None:
    if not template or not (lists := template.fallback_lists):
        return None
    if lists is not template.inherited:
        return lists.annotations
    # A workload's lists serve many templates, and each looks only at its own part of them.
    keys = (FALLBACK, *(CONTAINER_FALLBACK + container.name for container in template.containers))
    return {key: lists.annotations[key] for key in keys if key in lists.annotations}


def _counter(template: Template) -> object:
    """The field that holds the framework's GPU count, and the container that it counts."""
    return (counter := template.gpu_counter) and (counter, template.containers[0].name)
