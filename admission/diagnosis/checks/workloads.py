"""Stored workloads that the settings no longer fit."""

from collections.abc import Iterator
from contextlib import suppress

from admission.diagnosis.findings import Finding, fault, ok, unchecked, warning
from admission.diagnosis.remedies import CONTROLLER_MENDS
from admission.diagnosis.views import fault_unless_auditing, is_exempt, is_live, jobs_of, manages, title, unreviewed
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import WORKLOAD_MANIFESTS, manifests_of
from admission.inventory.workloads import is_yet_to_reserve
from admission.output.wording import counted
from handlers import Context, decide, is_queued, is_uncharged
from handlers.core.refusal import Reason, Refused
from handlers.core.request.intent import Intent
from handlers.core.request.precedence import CHILD
from handlers.core.request.reading import read_intent
from handlers.kube.names import QUEUE
from handlers.kube.objects import controller_of, namespace_of
from handlers.kube.unstructured import Json

_AGAIN = "delete each and create it again from its manifest"


def workloads(snapshot: Snapshot) -> Iterator[Finding]:
    context = snapshot.context
    reviewed = [obj for obj in jobs_of(snapshot).live if not is_exempt(snapshot, obj)]
    stranded = {title(obj): cause for obj in reviewed if (cause := _other_settings(obj, context))}
    queued = [obj for obj in reviewed if manages(snapshot, namespace_of(obj)) and is_queued(obj, context)]
    uncharged = [title(obj) for obj in queued if title(obj) not in stranded and is_uncharged(obj, context)]
    left = [title(obj) for obj in jobs_of(snapshot).live if is_exempt(snapshot, obj) and _records(obj, context)]
    if uncharged:
        yield fault_unless_auditing(snapshot)(
            f"{len(uncharged)} of {len(queued)} queued workloads and Pods ask for slices that they are not charged for",
            f"once the webhook enforces, {_AGAIN}",
            sorted(uncharged),
        )
    if stranded:
        yield fault(
            f"the new Pods of {counted(len(stranded), 'workload')} are refused, since the settings have changed",
            f"go back to those settings, or {_AGAIN}",
            sorted(f"{name}: {cause}" for name, cause in stranded.items()),
        )
    if left:
        yield fault(
            f"the new Pods of {counted(len(left), 'charged workload')} get no slice, in a namespace that is now exempt",
            f"take the namespace out of exemptNamespaces, or {_AGAIN}",
            sorted(left),
        )
    if outside := sorted({*_outside_queues(snapshot)}):
        yield warning(
            f"{counted(len(outside), 'stored workload')} can take GPUs outside any queue, as a new one cannot",
            f"create each again with the label {QUEUE}, which on a CronJob goes in its jobTemplate",
            outside,
        )
    if unread := jobs_of(snapshot).unread:
        yield unchecked("some kinds could not be listed", "use an account that may list them everywhere", unread)
    if not (uncharged or stranded or left or outside or unread):
        yield ok(f"none of {len(queued)} queued workloads and Pods asks for slices that it is not charged for")


def _outside_queues(snapshot: Snapshot) -> Iterator[str]:
    """Those that `unqueued: auto` would refuse today, whether or not they have Pods now."""
    context = snapshot.context
    for kind in context.kinds if snapshot.settings.unqueued == "auto" else ():
        for obj in snapshot.known(manifests_of(kind)).values() if kind.stage in ("template", "unqueued") else ():
            is_users = "spec" in obj and not context.kinds.of(controller_of(obj))
            if is_users and is_live(obj) and namespace_of(obj) not in unreviewed(snapshot):
                decision = decide(obj, None, context, namespace_of(obj))
                if any(each.reason is Reason.UNQUEUED for each in (decision.audited or decision).refusals):
                    yield title(obj)


def _records(obj: Json, context: Context) -> list[Intent]:
    """The templates that we have charged, of a workload that a user can create again."""
    kind, intents = context.kinds.of(obj), []
    if kind and kind.stage == "template" and not context.kinds.of(controller_of(obj)):
        for template in kind.templates_of(obj):
            with suppress(Refused):
                intents.append(read_intent(template, context, CHILD))
    return [intent for intent in intents if intent.record and intent.requests]


def _other_settings(obj: Json, context: Context) -> str:
    for intent in _records(obj, context):
        if intent.in_resources:
            continue  # its Pods go by those, and not by the record
        if not intent.charged_gb:
            return f"it was charged in another resource than {context.settings.quota_resource}"
        try:
            context.backend.check_stored(intent)
        except Refused:
            return "it was charged for another backend"
    return ""


def counts(snapshot: Snapshot) -> Iterator[Finding]:
    """Whether the webhook would now count a waiting Workload otherwise. The controller should have seen to that."""
    waiting = [
        each for each in snapshot.all(WORKLOAD_MANIFESTS) if is_yet_to_reserve(each) and not is_exempt(snapshot, each)
    ]
    if not waiting or not snapshot.queues:
        return
    if stale := [title(each) for each in waiting if decide(each, each, snapshot.context, namespace_of(each)).patch]:
        yield fault(
            f"{len(stale)} of {len(waiting)} waiting Workloads were counted before their ClusterQueue or the settings"
            " changed, so they may pass a cap or never be admitted",
            CONTROLLER_MENDS,
            sorted(stale),
        )
    else:
        yield ok(f"the counts of {counted(len(waiting), 'waiting Workload')} are up to date")
