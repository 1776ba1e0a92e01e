"""Take manifests through admission as a cluster would, with the input itself standing in for that cluster."""

import dataclasses
from collections.abc import Sequence
from contextlib import suppress
from copy import copy, deepcopy
from typing import Any

from admission.desired.registration.webhooks import spared_namespaces
from admission.documents.manifests import Document
from admission.preview import children
from admission.preview.apply import applied, is_stored, remembering
from admission.preview.counts import malformed_counts
from admission.preview.outcome import Charge, Outcome, patched
from handlers import Context, Decision, Settings, StaticFacts, compare, decide, is_queued, pod_sets
from handlers.core.facts import CLUSTER_QUEUE, LOCAL_QUEUE, NAMESPACE, Source
from handlers.core.review.queue import WAITS
from handlers.core.scope import is_in_scope
from handlers.gpu.profile import is_slice
from handlers.kube.names import DEFAULT_QUEUE, QUEUE
from handlers.kube.objects import controller_of, queue_of
from handlers.kube.patch import Cursor, FieldError
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, items, mapping, text

Identity = tuple[str, str, str, str]


class Simulation:
    """`stored` are the objects that exist already. `namespace` is for those that name none."""

    def __init__(
        self,
        settings: Settings,
        documents: Sequence[Document],
        stored: Sequence[Document] = (),
        namespace: str = "default",
    ) -> None:
        self._documents, self._namespace = documents, namespace
        self._stored = {self._identity(d.object): d for d in stored}
        cluster = [document.object for document in (*stored, *documents)]
        self._knows_queues = any(_is(obj, LOCAL_QUEUE) or _is(obj, CLUSTER_QUEUE) for obj in cluster)
        self._context = Context(settings, StaticFacts(cluster, namespace) or None)
        self._default_queues = {  # Kueue passes over one that is held
            self._home(obj): text(obj, "spec", "stopPolicy") in ("", "None")
            for obj in cluster
            if _is(obj, LOCAL_QUEUE) and text(obj, "metadata", "name") == DEFAULT_QUEUE
        }

    def run(self) -> list[Outcome]:
        return [self._outcome(document) for document in self._documents]

    def _decide(self, obj: Json, old: Json | None, context: Context, home: str) -> Decision:
        decision = decide(obj, old, context, home)
        if not self._knows_queues:  # an input without queues does not show that the cluster has none
            decision.warnings = [warning for warning in decision.warnings if not warning.endswith(WAITS)]
        return decision

    def _outcome(self, document: Document) -> Outcome:
        obj, home = document.object, self._home(document.object)
        outcome = Outcome(obj, document.origin, obj, obj)
        if not self._context.kinds.of(obj) and not children.scheduled_job(obj):
            if _asks_for_slices(obj):
                kind = quoted(f"{obj['apiVersion']} {obj['kind']}")
                outcome.notes.append(f"slicetoll does not charge the kind {kind}; check it, or declare it in `kinds`")
            return outcome
        if home in spared_namespaces(self._context.settings):
            outcome.notes.append(f"nothing in {home} is sent to slicetoll")
            return outcome
        old = self._stored.get(self._identity(obj)) if text(obj, "metadata", "name") else None
        outcome = self._update(document, old, home) if old else self._create(document, home)
        if self._is_scope_unknown(home):
            outcome.notes.append(f"managedNamespaceSelector reads the labels of {home}; give its Namespace with -f too")
        if self._stored and not old:
            outcome.notes.append("--old has no object of this kind, namespace and name, so it counts as new")
        if outcome.decision.allowed:
            self._follow(outcome, home)
        return outcome

    def _create(self, document: Document, home: str) -> Outcome:
        obj = document.object
        label = self._default_queue(obj, home)
        decision = self._decide(patched(obj, label), None, self._context, home)
        patch = label + decision.patch if decision.allowed else []
        notes = [f"Kueue adds the label of this namespace's LocalQueue {DEFAULT_QUEUE!r}"] if label else []
        return Outcome(obj, document.origin, obj, patched(obj, patch), decision, patch, notes=notes)

    def _update(self, document: Document, old: Document, home: str) -> Outcome:
        obj, stored = document.object, old.object
        if not is_stored(stored):
            creation = self._create(old, home)
            if not creation.decision.allowed:
                outcome = self._create(document, home)
                outcome.notes.append(f"{old.origin} would have been refused, so this counts as new")
                return outcome
            stored = remembering(creation.after, old.object)
        submitted = obj if is_stored(obj) else applied(obj, stored)
        decision = self._decide(submitted, stored, self._context, home)
        # A refused update has no patch, so its size is what it would be charged as a new object.
        charged = decision if decision.allowed else self._decide(submitted, None, self._context, home)
        before, after = remembering(stored, None), remembering(patched(submitted, charged.patch), None)
        outcome = Outcome(obj, document.origin, before, after if decision.allowed else before, decision)
        if charged.allowed and self._context.kinds.of(obj):
            outcome.comparison = compare(before, after, self._context)
        if decision.allowed:
            # What is printed for kubectl must not take over the fields that the merge brought in.
            outcome.patch = self._decide(obj, stored, self._context, home).patch
        return outcome

    def _follow(self, outcome: Outcome, home: str) -> None:
        """Review the children down to the Pods, which are given the slices and may yet be refused."""
        parent = outcome
        if job := children.scheduled_job(outcome.after):
            parent = self._create(Document(job, outcome.origin), home)
            outcome.children.append(("each Job", parent))
            if not parent.decision.allowed:
                return
        workload = parent.after
        queued = is_queued(workload, self._context, home)
        outcome.charges = [Charge(each, queue_of(workload), queued) for each in pod_sets(workload, self._context)]
        parent.decision.warnings += malformed_counts(workload, self._context)
        if queued and any(each.pod_set.memory.keys() & each.pod_set.fallbacks.keys() for each in outcome.charges):
            outcome.notes.append("this is the price on the cheapest GPU model; on another it pays for its fallback")
        if self._context.settings.mode == "audit":
            return  # the Pods would only repeat the workload's warnings
        context = copy(self._context)
        context.facts = children.WithOwner(context.facts, workload)
        for index, (name, pod) in enumerate(children.pods(workload, context, queued)):
            decision = self._decide(pod, None, context, home)
            decision.warnings = [w for w in decision.warnings if w not in outcome.decision.warnings]
            child = Outcome(pod, outcome.origin, pod, patched(pod, decision.patch), decision)
            outcome.children.append((f"each Pod of pod set {name}", child))
            if not (written := outcome.charges[index].pod_set).gb and decision.patch and is_queued(pod, context, home):
                # The template stays as written, and Kueue counts each Pod's own charge.
                pod_set = dataclasses.replace(pod_sets(child.after, context)[0], name=name, count=written.count)
                outcome.charges[index] = Charge(pod_set, queue_of(pod), True)

    def _default_queue(self, obj: Json, home: str) -> list[Json]:
        """The patch of Kueue's own webhook, which runs before ours."""
        kinds = self._context.kinds
        kind, owner = kinds.of(obj), controller_of(obj)
        if (
            not self._default_queues.get(home)
            or not kind
            or kind.stage not in ("template", "pod")
            or not is_in_scope(home, self._context.settings, self._context.facts)
            or (kind.api_version, kind.name) in _not_defaulted(self._context.settings)
            or queue_of(obj)
            or kinds.of(owner)
            or text(owner, "kind") == "ReplicaSet"
        ):
            return []
        ops: list[Json] = []
        with suppress(FieldError):  # malformed labels are the API server's to refuse
            Cursor(deepcopy(obj), "", ops).set(("metadata", "labels", QUEUE), DEFAULT_QUEUE)
        return ops

    def _is_scope_unknown(self, home: str) -> bool:
        facts, selector = self._context.facts, self._context.settings.managed_namespace_selector
        return selector.reads_labels and (facts is None or facts.get(NAMESPACE, "", home) is None)

    def _home(self, obj: Json) -> str:
        return text(obj, "metadata", "namespace") or self._namespace

    def _identity(self, obj: Json) -> Identity:
        return obj["apiVersion"], obj["kind"], self._home(obj), text(obj, "metadata", "name")


def _is(obj: Json, source: Source[Any]) -> bool:
    return bool(obj["kind"] == source.kind and obj["apiVersion"].startswith(f"{source.group}/"))


def _asks_for_slices(value: Any) -> bool:
    if any(map(is_slice, mapping(value, "resources", "limits") | mapping(value, "resources", "requests"))):
        return True
    return any(map(_asks_for_slices, mapping(value).values() or items(value)))


def _not_defaulted(settings: Settings) -> set[tuple[str, str]]:
    """The kinds that we serve and Kueue has no webhook for."""
    return {("kubeflow.org/v1", "MPIJob"), *((kind.api_version, kind.kind) for kind in settings.kinds)}
