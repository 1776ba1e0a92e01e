"""Follow an object to its Workloads, queues, Pods and claims.

Owner references are the only link that every kind has. So whatever the namespace holds of Workloads, Pods and
refusals is followed upwards, and kept if the way leads to the object.
"""

import asyncio
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from admission.cluster import reader as kinds
from admission.cluster.discovery import find_kinds, kinds_in
from admission.diagnosis.stages.shortage import waits_for_others
from admission.diagnosis.stages.trace import Trace
from admission.errors import InputError
from admission.inventory.holdings import has_claims
from admission.inventory.placement import is_unschedulable
from admission.inventory.queues import read_queues
from admission.inventory.sources import RESOURCE_CLAIMS
from admission.inventory.workloads import is_waiting
from admission.observe.holders import read_holdings
from admission.observe.session import Session
from admission.output.wording import printable
from handlers.kube.objects import is_true, name_of, uid_of
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, items, text


async def read_trace(session: Session, word: str, name: str, namespace: str) -> Trace:
    reader, optional = session.reader, session.optional
    subject = await _subject(session, word, name, namespace)
    workloads, pods, events, local_queues = await asyncio.gather(
        optional(reader.list(kinds.WORKLOADS, namespace)),
        optional(reader.list(kinds.PODS, namespace)),
        optional(reader.list(kinds.EVENTS, namespace, fieldSelector="reason=FailedCreate")),
        optional(reader.list(kinds.LOCAL_QUEUES, namespace)),
    )
    family = _Family(session, namespace)
    trace = Trace(session.context, subject, await family.owners(subject), local_queues=local_queues)
    makers = [subject]
    if subject["kind"] == "Workload":
        trace.workloads, makers = [subject], await family.parents(subject)
    elif workloads is not None:
        # A Pod or a child job shares the Workload of an owner.
        above = {uid_of(owner) for owner in trace.owners}
        shared = [each for each in workloads if above & {reference["uid"] for reference in _references(each)}]
        trace.workloads = await family.below(makers, workloads) or shared
    trace.pods = None if pods is None else await family.below(makers, pods)
    trace.refusals = [each for each in events or () if await family.leads_to(makers, each["involvedObject"])]
    await _read_surroundings(session, trace, namespace, workloads or ())
    return trace


async def _subject(session: Session, word: str, name: str, namespace: str) -> Json:
    if not (served := await find_kinds(session.reader, word)):
        known = get_close_matches(word.lower(), [kind.name.lower() for kind in session.context.kinds], n=1)
        hint = f"; did you mean {known[0]}?" if known and known[0] != word.lower() else ""
        raise InputError(f"this cluster has no kind {quoted(word)} whose objects live in a namespace{hint}")
    best = served[0]
    if found := await session.reader.get(best.resource, name, namespace):
        return found
    others = await session.optional(session.reader.list(best.resource, namespace)) or ()
    near = get_close_matches(name, [name_of(each) for each in others], n=1)
    hint = f"did you mean {near[0]}?" if near else "name another namespace with -n"
    raise InputError(printable(f"there is no {best.kind} {quoted(name)} in namespace {namespace}; {hint}"))


async def _read_surroundings(session: Session, trace: Trace, namespace: str, neighbours: Sequence[Json]) -> None:
    reader, optional, workloads = session.reader, session.optional, trace.workloads or ()
    if waiting := [*filter(is_waiting, workloads)]:
        if queues := await optional(reader.list(kinds.CLUSTER_QUEUES)):
            flavors, cohorts = [await optional(reader.list(k)) or () for k in (kinds.RESOURCE_FLAVORS, kinds.COHORTS)]
            trace.queues = read_queues(queues, flavors, trace.local_queues or (), cohorts=cohorts)
            trace.facts = [*queues, *flavors, *(trace.local_queues or ())]
            if not all(map(waits_for_others, waiting)):  # the common case spares a large cluster the reading
                trace.inventory = await optional(session.inventory())
        trace.other_workloads = await optional(reader.list(kinds.WORKLOADS)) or neighbours
    if any(items(each, "status", "admissionChecks") and not is_true(each, "Admitted") for each in workloads):
        trace.admission_checks = await optional(reader.list(kinds.ADMISSION_CHECKS)) or ()
    if any(map(has_claims, trace.pods or ())):
        trace.claims = await optional(reader.digests(RESOURCE_CLAIMS, namespace)) or ()
        refusals = reader.list(kinds.EVENTS, namespace, fieldSelector="reason=FailedResourceClaimCreation")
        trace.claim_refusals = await optional(refusals) or ()
    if any(map(is_unschedulable, trace.pods or ())):
        trace.inventory = await optional(session.inventory())
        if trace.inventory and (held := await optional(read_holdings(session, trace.inventory))):
            trace.inventory, trace.holdings = held


class _Family:
    """Who owns whom in one namespace. Each kind of owner is listed once."""

    def __init__(self, session: Session, namespace: str) -> None:
        self._session, self._namespace = session, namespace
        self._by_kind: dict[tuple[str, str], dict[str, Json]] = {}

    async def parents(self, obj: Json) -> list[Json]:
        return [found for reference in _references(obj) if (found := await self._find(reference))]

    async def owners(self, obj: Json) -> list[Json]:
        found = {uid_of(obj): obj}
        for each in (pending := [obj]):
            new = [parent for parent in await self.parents(each) if uid_of(parent) not in found]
            found |= {uid_of(parent): parent for parent in new}
            pending += new
        return list(found.values())[1:]

    async def below(self, makers: Sequence[Json], objects: Iterable[Json]) -> list[Json]:
        return [obj for obj in objects if await self._descends(makers, obj)]

    async def leads_to(self, makers: Sequence[Json], reference: Json) -> bool:
        if text(reference, "uid") in map(uid_of, makers):
            return True
        return (found := await self._find(reference)) is not None and await self._descends(makers, found)

    async def _descends(self, makers: Sequence[Json], obj: Json) -> bool:
        # By reference, since an owner's kind may be one that the account cannot list.
        line = [obj, *await self.owners(obj)]
        uids = {uid_of(obj), *(reference["uid"] for each in line for reference in _references(each))}
        return not uids.isdisjoint(map(uid_of, makers))

    async def _find(self, reference: Json) -> Json | None:
        api_version, kind = key = text(reference, "apiVersion"), text(reference, "kind")
        if key not in self._by_kind:
            reader = self._session.reader
            served = next((each for each in await kinds_in(reader, api_version or "v1") if each.kind == kind), None)
            found = await self._session.optional(reader.list(served.resource, self._namespace)) if served else ()
            self._by_kind[key] = {uid_of(each): each for each in found or ()}
        return self._by_kind[key].get(text(reference, "uid"))


def _references(obj: Json) -> list[Json]:
    return items(obj, "metadata", "ownerReferences")
