"""What an update does to a template's GPU request."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from handlers.core.intent import Intent, ReadOptions, read_intent
from handlers.core.plan import is_vacant
from handlers.core.refusal import Refused
from handlers.core.review import Review
from handlers.core.settings import Settings
from handlers.core.template import OwnedFields, Template, by_name
from handlers.kube.names import CONTAINER_FALLBACK, FALLBACK, RECORD
from handlers.kube.quantity import by_value
from handlers.kube.unstructured import Json
from handlers.rules.charge.applied import dropped_from_manifest

# `kubectl patch` merges a map's keys. Every other client states what a container should ask for.
_MERGING_MANAGER = "kubectl-patch"


class _Held(NamedTuple):
    """A container's slices and charge."""

    name: str
    role: str
    limits: Json
    requests: Json


@dataclass(slots=True)
class Change:
    template: Template
    before: Template | None
    found: OwnedFields
    stored: OwnedFields
    options: ReadOptions
    as_stored: OwnedFields | None = None
    """What to write to leave the template as it was stored. None if the request has changed."""
    _old: Intent | None = None

    def intent(self, settings: Settings) -> Intent:
        return read_intent(self.template, settings, self.options, self.found)

    def old_intent(self, settings: Settings, new: Intent | None = None) -> Intent | None:
        """None if there was no such template, or its request cannot be read."""
        if self.before and not self._old:
            hints = {name: ask.slices for name, ask in new.requests.items()} if new else {}
            with suppress(Refused):
                self._old = read_intent(
                    self.before, settings, ReadOptions(self.options.derived, hints=hints), self.stored
                )
        return self._old

    def restore(self) -> None:
        if self.as_stored and self.as_stored is not self.found:
            self.template.write(self.as_stored, self.found)


def template_changes(review: Review) -> list[Change]:
    quota, is_pod = review.settings.quota_resource, review.kind.stage == "pod"
    options = ReadOptions(is_pod or review.is_child, merging=review.request.field_manager == _MERGING_MANAGER)
    dropped = dropped_from_manifest(review)
    found = []
    for name, (template, before) in zip(by_name(review.templates), review.pairs, strict=True):
        stored = before.read(quota) if before else OwnedFields([], {}, {})
        edit = Change(template, before, template.read(quota), stored, options)
        taken_out = {c.name for c in template.containers if (name, c.name) in dropped}
        edit.as_stored = _as_stored(edit, taken_out, review.settings, is_pod)
        found.append(edit)
    return found


def _as_stored(edit: Change, taken_out: set[str], settings: Settings, is_pod: bool) -> OwnedFields | None:
    found, stored = edit.found, edit.stored
    held, was_held = _held(edit.template, found), _held(edit.before, stored)
    # This needs no parsing, so it holds for a stored request that we would refuse today.
    untouched = held == was_held and found.annotations == stored.annotations
    if untouched and held and settings.backend == "dra":
        untouched = _same_lists(edit)
    if not stored.annotations and not is_pod:  # never charged, so nothing of ours to put back or take out
        return found if untouched else None
    if is_pod and taken_out:
        return None
    if untouched and not taken_out and _same_fields(edit):
        return found

    # A list that was replaced whole, or a revision that was rolled back, loses the charge itself.
    quota = settings.quota_resource
    had, has = ({h.name for h in side if quota in h.limits or quota in h.requests} for side in (was_held, held))
    gone = frozenset(c.name for c in edit.template.containers if c.name in had and c.name not in has)
    erased = all(stored.annotations.get(key) == value for key, value in found.annotations.items())
    edit.options = replace(edit.options, taken_out=gone | taken_out, annotations=stored.annotations if erased else None)
    return _restated(edit, was_held, settings, is_pod)


def _held(template: Template | None, footprint: OwnedFields) -> list[_Held]:
    containers = template.containers if template else []
    return [
        _Held(container.name, container.role, by_value(limits), by_value(requests))
        for container, (limits, requests) in zip(containers, footprint.resources, strict=True)
        if limits or requests
    ]


def _same_lists(edit: Change) -> bool:
    def written(template: Template | None) -> object:
        if not template or not (lists := template.fallback_lists):
            return None
        if lists is not template.inherited:
            return lists.annotations
        # A workload's lists serve many templates, and each looks only at its own part of them.
        keys = (FALLBACK, *(CONTAINER_FALLBACK + container.name for container in template.containers))
        return {key: lists.annotations[key] for key in keys if key in lists.annotations}

    return written(edit.template) == written(edit.before)


def _same_fields(edit: Change) -> bool:
    return edit.found.fields == edit.stored.fields and edit.found.carried == edit.stored.carried and _same_counter(edit)


def _same_counter(edit: Change) -> bool:
    """Whether the framework's GPU count is still in the same field, and of the same container."""
    new, old = (t and t.gpu_counter and (t.gpu_counter, t.containers[0].name) for t in (edit.template, edit.before))
    return new == old


def _restated(edit: Change, was_held: list[_Held], settings: Settings, is_pod: bool) -> OwnedFields | None:
    """The stored footprint, if the update asks for the same in other words, as applying a manifest again does."""
    template, before, found, stored = edit.template, edit.before, edit.found, edit.stored
    if not before or not _same_counter(edit):
        return None
    if found.annotations.get(RECORD) not in (None, stored.annotations.get(RECORD)):
        return None
    try:
        new = edit.intent(settings)
    except Refused:
        return None
    if not (old := edit.old_intent(settings, new)) or new.requests != old.requests:
        return None

    holders = {held.name: held.role for held in was_held}
    if list(holders.items()) != [(c.name, c.role) for c in template.containers if c.name in holders]:
        return None
    ours = old.prior(settings).written
    for name, value in found.fields.items():
        was = stored.fields.get(name)
        if value != was and not (is_vacant(name, value) and (is_pod or ours.get(name) == was)):
            return None

    resources = {c.name: held for c, held in zip(before.containers, stored.resources, strict=True)}
    return replace(stored, resources=[resources.get(c.name, ({}, {})) for c in template.containers])
