"""Elastic jobs: opt new ones in, carry Kueue's part of a Ray object across `kubectl apply`, and let a copy shrink."""

from typing import Any

from handlers.core.review.review import Review
from handlers.core.template.template import Template, by_name
from handlers.kube.names import ELASTIC, KUEUE, MULTIKUEUE_ORIGIN, PREBUILT_WORKLOAD, REPLACEMENT_FOR
from handlers.kube.objects import is_elastic, last_applied
from handlers.kube.unstructured import Json, Keys, content_hash, dig, items, mapping

_GATE = {"name": ELASTIC}
_NO_WORKLOAD = "slicetoll.io/none"  # as namespace/name, and no namespace has a dot
# Kueue refuses to make these elastic.
_RIGID_JOB = (ELASTIC, PREBUILT_WORKLOAD, KUEUE + "job-min-parallelism")
_RIGID_TEMPLATE = (KUEUE + "podset-required-topology", KUEUE + "podset-preferred-topology")
_ADMISSION_MARKS = tuple(
    KUEUE + name for name in ("podset", "local-queue-name", "cluster-queue-name", "workload", "workload-slice-name")
)


def apply(review: Review) -> None:
    if not review.kind.elastic or not review.managed:
        return
    if review.old is None:
        if review.settings.resize.auto_elastic and _can_be_elastic(review):
            _make_elastic(review, review.templates if review.kind.elastic == "gated" else [])
    elif review.kind.cluster:
        if is_elastic(review.old):
            # A new group is gated only if the others are: with Kueue's feature off, nothing would lift the gate.
            gates_new = review.kind.elastic == "gated" and any(map(_is_gated, review.old_templates))
            _make_elastic(review, [t for t, before in review.pairs if (_is_gated(before) if before else gates_new)])
        if review.stays_running:
            _carry_injections(review)


def let_copy_shrink(review: Review) -> None:
    """For a Workload on a MultiKueue worker.

    MultiKueue lowers the count of the Workload and of its job in two writes. Between them the worker's Kueue finds
    the two out of sync, finishes the Workload and stops the job, which may then stay stopped for good. It leaves that
    check out for a Workload that replaces another, and admits as usual one whose predecessor does not exist.
    """
    if MULTIKUEUE_ORIGIN not in review.labels or not is_elastic(review.object):
        return
    is_due = review.old is None or dig(review.old, "spec", "podSets") != dig(review.object, "spec", "podSets")
    if is_due and REPLACEMENT_FOR not in review.annotations:
        review.root.set(("metadata", "annotations", REPLACEMENT_FOR), _NO_WORKLOAD)


def _can_be_elastic(review: Review) -> bool:
    kind, obj = review.kind, review.object
    marks = review.labels.keys() | mapping(obj, "metadata", "annotations").keys()
    if not review.templates or not review.is_top_level or marks.intersection(_RIGID_JOB):
        return False
    if any(key in template.annotations for template in review.templates for key in _RIGID_TEMPLATE):
        return False
    if kind.makes_cluster and (not kind.autoscales(obj) or dig(obj, "spec", "clusterSelector")):
        return False  # only a restart resizes it
    return not kind.is_dispatched(obj)  # resizing on a worker takes a permission that Kueue's own guide leaves out


def _make_elastic(review: Review, gated: list[Template]) -> None:
    """The annotation and the gates go together: without the gates, added Pods would run before they have quota."""
    if ELASTIC not in review.annotations:
        review.root.set(("metadata", "annotations", ELASTIC), "true")
    for template in gated:
        template.cursor.include((*template.layout.spec, "schedulingGates"), dict(_GATE))


def _carry_injections(review: Review) -> None:
    """An apply replaces the list of worker groups whole, and with it what Kueue put there on admission."""
    manifest: dict[str, Template] | None = None
    for template, before in review.pairs:
        if not before or not (erased := _erased_marks(template, before)):
            continue
        if manifest is None:
            manifest = by_name(review.kind.templates_of(last_applied(review.old)))
        for keys, marks in erased.items():
            template.cursor.update(keys, marks)
        # What the last manifest held is the user's to remove; the rest came from the flavor.
        users = manifest.get(template.name)
        keys = (*template.layout.spec, "nodeSelector")
        theirs = mapping(template.cursor.data, *keys) | (mapping(users.cursor.data, *keys) if users else {})
        template.cursor.update(keys, {k: v for k, v in mapping(before.cursor.data, *keys).items() if k not in theirs})
        present = _spec(template, "tolerations")
        known = {content_hash(t, 16) for t in (*present, *(_spec(users, "tolerations") if users else ()))}
        lost = [t for t in _spec(before, "tolerations") if content_hash(t, 16) not in known]
        template.cursor.extend((*template.layout.spec, "tolerations"), lost)


def _erased_marks(template: Template, before: Template) -> dict[Keys, Json]:
    erased = {}
    for section in ("labels", "annotations"):
        keys = (*template.layout.metadata, section)
        present, stored = mapping(template.cursor.data, *keys), mapping(before.cursor.data, *keys)
        if marks := {key: stored[key] for key in _ADMISSION_MARKS if key in stored and key not in present}:
            erased[keys] = marks
    return erased


def _is_gated(template: Template) -> bool:
    return _GATE in _spec(template, "schedulingGates")


def _spec(template: Template, key: str) -> list[Any]:
    return items(template.cursor.data, *template.layout.spec, key)
