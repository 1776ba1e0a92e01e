"""What `slicetoll queues` reads, and the text that it prints."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from admission.cluster.client import ApiError
from admission.cluster.reader import CLUSTER_QUEUES, NAMESPACES
from admission.desired.flavors import Capacity, Flavor, capacity
from admission.desired.queues import KUEUE_API, Wanted, kueue_objects
from admission.desired.quotas import team_quotas
from admission.desired.shares import Shares
from admission.documents.manifests import dump
from admission.errors import InputError
from admission.installation import installed_kueue
from admission.inventory.capacity import WHOLE_GPUS_NEED, Inventory, allocator
from admission.inventory.queues import COMPUTE, read_queues
from admission.inventory.sources import NODES, RESOURCE_SLICES
from admission.output.wording import counted, listed, printable
from admission.session import Session
from handlers import Context
from handlers.kube.names import QUEUE, WHOLE_GPU
from handlers.kube.objects import is_being_deleted, name_of

_REMEDY = "install what `slicetoll queues --settings` prints"


async def print_settings(session: Session) -> str:
    return settings_yaml(await _capacity(session, follow_cluster=True), session.context)


async def print_queues(session: Session, shares: Shares, queue: str, cohort: str) -> str:
    found = await _capacity(session, follow_cluster=session.are_settings_assumed)
    session.notes += settings_notes(found, session.context)
    if not (api_version := await session.reader.served_version(CLUSTER_QUEUES)):
        session.notes.append("Kueue is not installed here; install it before you apply this")
    if others := await _other_queues(session, shares):
        session.notes.append(f"these queues share out every card, so remove the quota for slices from {listed(others)}")
    if absent := await _absent_namespaces(session, shares):
        session.notes.append(f"this also creates the namespace{'s' * (len(absent) > 1)} {listed(absent)}")
    wanted = Wanted(shares, queue, cohort, api_version or KUEUE_API, await _excluded_prefixes(session))
    return queues_yaml(found, wanted, session.context, absent)


def queues_yaml(found: Capacity, wanted: Wanted, context: Context, new_namespaces: Sequence[str] = ()) -> str:
    namespaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in new_namespaces]
    lines = [line for flavor in found.flavors for line in _summary(flavor, wanted, context)]
    lines.append(f"A team borrows what the others leave idle. Its workloads need the label {QUEUE}: {wanted.queue}")
    objects = [*namespaces, *kueue_objects(found.flavors, wanted, context)]
    return "".join(f"# {line}\n" for line in lines) + dump(objects)


def settings_yaml(found: Capacity, context: Context) -> str:
    gpus = context.settings.gpus
    charge_whole = gpus.charge_whole or any(flavor.has_both_ways for flavor in found.flavors)
    section = {"nodeLabel": gpus.node_label, "models": found.models, "chargeWhole": charge_whole}
    return dump([{"backend": context.settings.backend, "pack": True, "gpus": section}])


def settings_notes(found: Capacity, context: Context) -> Iterator[str]:
    if unlisted := sorted(found.models.keys() - context.models.keys()):
        yield f"gpus.models lacks {listed(unlisted)}, so a job may go to a model without its profile; {_REMEDY}"
    twice = [flavor.model for flavor in found.flavors if flavor.has_both_ways]
    if twice and not context.settings.gpus.charge_whole:
        yield f"without gpus.chargeWhole, the cards of {listed(twice)} count twice, whole and in slices; {_REMEDY}"


async def _capacity(session: Session, follow_cluster: bool) -> Capacity:
    settings, reader = session.context.settings, session.reader
    nodes, parts = await reader.digests(NODES), await session.optional(reader.digests(RESOURCE_SLICES))
    if (backend := allocator(nodes, parts or (), settings)) not in ("", settings.backend):
        if follow_cluster:
            session.context = Context(replace(settings, backend=backend))
        else:
            session.notes.append(f"backend is {settings.backend}, but this cluster has only {backend}; {_REMEDY}")
    inventory = await session.inventory()
    found = capacity(inventory, session.context)
    if not found.has_slices:
        hint = f"no Node has ResourceSlices of {settings.dra.driver}, or the labels of NVIDIA's gpu-feature-discovery"
        lines = ["no Node has GPUs that can be cut into slices", *(found.notes or [hint]), *session.remarks]
        raise InputError("\n  ".join(map(printable, lines)))
    session.notes += [*found.notes, *_unserved_whole_gpus(inventory)]
    return found


def _unserved_whole_gpus(inventory: Inventory) -> Iterator[str]:
    if any(each.counts and each.withholds_whole for each in inventory.nodes):
        yield f"slices work, but this cluster cannot serve {WHOLE_GPU}; if you want that too, {WHOLE_GPUS_NEED}"


def _summary(flavor: Flavor, wanted: Wanted, context: Context) -> Iterator[str]:
    if not flavor.cards and not flavor.cut:
        return
    cut = [f"{count} x {profile.name}" for profile, count in sorted(flavor.cut.items())]
    yield f"{flavor.model}: {listed([counted(flavor.cards, 'card')] * bool(flavor.cards) + cut, 8)}"
    quota = context.settings.quota_resource
    for team, held in team_quotas(flavor, wanted.shares, context).items():
        cards = 0 if flavor.cut else held[quota] / flavor.per_card[quota]
        part = "" if flavor.cut else f"{cards:.2f} cards, " if cards % 1 else f"{counted(int(cards), 'card')}, "
        yield f"  {team}: {part}{held[quota]} GB, {counted(held[COMPUTE], 'compute unit')}"


async def _other_queues(session: Session, shares: Shares) -> list[str]:
    found = await session.optional(session.reader.list(CLUSTER_QUEUES)) or ()
    queues = read_queues([each for each in found if name_of(each) not in shares and not is_being_deleted(each)])
    return [f"clusterqueue/{each.name}" for each in queues if session.context.settings.quota_resource in each.covered]


async def _absent_namespaces(session: Session, shares: Shares) -> list[str]:
    found = await session.optional(session.reader.list(NAMESPACES))
    return [] if found is None else sorted(shares.keys() - {name_of(each) for each in found})


async def _excluded_prefixes(session: Session) -> tuple[str, ...]:
    """Nothing where Kueue's Configuration cannot be had: covering a resource that it ignores does no harm."""
    try:
        kueue = (await installed_kueue(session.reader)).config
    except ApiError:
        return ()
    return tuple(kueue.excluded_prefixes) if kueue else ()
