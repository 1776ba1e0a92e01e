"""The parts of the Snapshot that `slicetoll explain` needs. It reads beyond the namespace only if something waits."""

import asyncio
from difflib import get_close_matches

from admission.cluster.discovery import find_kinds, kinds_in
from admission.desired.room.choice import is_on
from admission.diagnosis.family import Family, family_of, references
from admission.diagnosis.findings import Status
from admission.diagnosis.outlook.sentences import depends_on_cards
from admission.diagnosis.stages.pods import refused
from admission.diagnosis.stages.workload import of_workload
from admission.errors import InputError
from admission.explain.story import explain
from admission.inventory import sources
from admission.inventory.events import WARNINGS
from admission.inventory.pods import has_claims, is_unschedulable
from admission.inventory.workloads import is_waiting
from admission.observe.listing import Listing
from admission.output.wording import printable
from handlers.kube.objects import is_true
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, items, text

_OF_THE_NAMESPACE = (sources.WORKLOADS, sources.WORKLOAD_MANIFESTS, sources.POD_MANIFESTS, sources.LOCAL_QUEUES)


async def explain_named(listing: Listing, word: str, name: str, namespace: str | None) -> str:
    """`word` is the kind, as kubectl takes it."""
    namespace = namespace or listing.reader.api.namespace
    subject = await _subject(listing, word, name, namespace)
    await asyncio.gather(
        listing.add(*_OF_THE_NAMESPACE, namespace=namespace),
        listing.add(sources.EVENTS, namespace=namespace, query=WARNINGS),
    )
    await _add_owners(listing, subject, namespace)
    await _add_surroundings(listing, family_of(listing.snapshot(), subject), namespace)
    return "".join(f"{printable(line)}\n" for line in explain(family_of(listing.snapshot(), subject)))


async def _subject(listing: Listing, word: str, name: str, namespace: str) -> Json:
    if not (served := await find_kinds(listing.reader, word)):
        known = get_close_matches(word.lower(), [kind.name.lower() for kind in listing.snapshot().context.kinds], n=1)
        hint = f"; did you mean {known[0]}?" if known and known[0] != word.lower() else ""
        raise InputError(f"this cluster has no kind {quoted(word)} whose objects live in a namespace{hint}")
    part = sources.manifests_of(served[0])
    if found := await listing.reader.get(part, name, namespace):
        return found
    others = (await listing.add(part, namespace=namespace)).known(part)
    near = get_close_matches(name, [other for _, other in others], n=1)
    hint = f"did you mean {near[0]}?" if near else "name another namespace with -n"
    raise InputError(printable(f"there is no {part.kind} {quoted(name)} in namespace {namespace}; {hint}"))


async def _add_owners(listing: Listing, subject: Json, namespace: str) -> None:
    """Each kind that owns anything in the namespace, or whose Pods were refused, until no new one turns up."""
    seen: set[tuple[str, str]] = set()
    while True:
        snapshot = listing.snapshot()
        named = [reference for obj in (subject, *snapshot.manifests()) for reference in references(obj)]
        named += [each.regarding for each in snapshot.known(sources.EVENTS).values() if each.reason == "FailedCreate"]
        if not (new := {(text(each, "apiVersion") or "v1", text(each, "kind")) for each in named} - seen):
            return
        seen |= new
        for api_version, kind in new:
            served = [each for each in await kinds_in(listing.reader, api_version, kind) if each.kind == kind]
            await listing.add(*map(sources.manifests_of, served), namespace=namespace)


async def _add_surroundings(listing: Listing, family: Family, namespace: str) -> None:
    workloads, pods, waiting = family.workloads, family.pods, any(map(is_waiting, family.workloads))
    if waiting and (await listing.add(sources.CLUSTER_QUEUES, sources.WORKLOADS)).has(sources.CLUSTER_QUEUES):
        await listing.add(*sources.FOR_QUEUES)
    elif waiting:
        await asyncio.gather(listing.add_own_queues(), listing.add(sources.FLAVORS))
    if any(items(each, "status", "admissionChecks") and not is_true(each, "Admitted") for each in workloads):
        await listing.add(sources.ADMISSION_CHECKS)
    if any(map(has_claims, pods)):
        await listing.add(sources.RESOURCE_CLAIMS, namespace=namespace)
    if any(map(is_unschedulable, pods)) and (await listing.add_holdings()).has_inventory:
        await listing.add(*(sources.FOR_ROOM if is_on(listing.snapshot()) else sources.FOR_QUEUES))
    if refused(family):
        await listing.add(sources.LIMIT_RANGES, sources.RESOURCE_QUOTAS, namespace=namespace)
    if listing.settings.managed_namespace_selector.reads_labels:
        await listing.add(sources.NAMESPACES, sources.manifests_of(sources.NAMESPACES))
    if waiting and _needs_cards(family_of(listing.snapshot(), family.subject)):
        await listing.add_holdings()


def _needs_cards(family: Family) -> bool:
    """Nodes, Pods and claims are most of a cluster, and add nothing about a job that only waits for used-up quota."""
    if not family.snapshot.has(sources.CLUSTER_QUEUES, sources.FLAVORS):
        return False
    return any(each.status is not Status.OK for each in of_workload(family)) or depends_on_cards(family)
