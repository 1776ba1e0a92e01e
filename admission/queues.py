"""What `slicetoll queues` reads, and the text that it prints."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from admission.cluster.client import ApiError
from admission.cluster.reader import CLUSTER_QUEUES, NAMESPACES
from admission.desired.flavors import SETTINGS_FIX, Capacity, Flavor, capacity, settings_notes
from admission.desired.queues import KUEUE_API, Wanted, kueue_objects
from admission.desired.quotas import team_quotas
from admission.desired.sharing import Annotations, Sharing, sharing
from admission.desired.shortfalls import shortfalls
from admission.documents.manifests import dump
from admission.errors import InputError
from admission.inventory.capacity import WHOLE_GPUS_NEED, Inventory, allocator
from admission.inventory.sources import COHORTS, FLAVORS, NODES, QUEUES, RESOURCE_SLICES
from admission.observe.installed import installed_kueue
from admission.observe.session import Session
from admission.output.wording import counted, listed, printable
from handlers import Context
from handlers.core.facts import ADMISSION_CHECK
from handlers.gpu.compute import COMPUTE
from handlers.kube.names import QUEUE, WHOLE_GPU
from handlers.kube.objects import name_of


async def print_settings(session: Session) -> str:
    return settings_yaml(await _capacity(session, follow_cluster=True), session.context)


async def print_queues(
    session: Session, teams: Mapping[str, Annotations], queue: str, cohort: str, follow: bool
) -> str:
    reader = session.reader
    found = await _capacity(session, follow_cluster=session.are_settings_assumed)
    session.notes += settings_notes(found, session.context)
    if not (api_version := await reader.served_version(CLUSTER_QUEUES)):
        session.notes.append("Kueue is not installed here; install it before you apply this")
    stored = [each for source in (QUEUES, COHORTS) for each in await session.optional(reader.digests(source)) or ()]
    flavors = await session.optional(reader.digests(FLAVORS)) or ()
    checks = await session.optional(reader.list(ADMISSION_CHECK)) if any(each.checks for each in stored) else ()
    controllers = {name_of(each): ADMISSION_CHECK.digest(each) for each in checks or ()}
    shared = sharing(found.flavors, stored, flavors, controllers, session.context, teams)
    session.notes += [*_sharing_notes(shared, teams), *(each.cause for each in shortfalls(shared, session.context))]
    followed = [each.subject for each in stored if each.is_followed and each.name in teams]
    if followed and not follow:
        session.notes.append(f"the controller keeps the quota of {listed(followed)}; add --follow to leave it so")
    if absent := await _absent_namespaces(session, teams):
        session.notes.append(f"this also creates the namespace{'s' * (len(absent) > 1)} {listed(absent)}")
    excluded = () if follow or followed else await _excluded_prefixes(session)  # the controller cannot read them
    wanted = Wanted(teams, queue, cohort, api_version or KUEUE_API, excluded, follow)
    return queues_yaml(shared, wanted, session.context, absent)


def queues_yaml(shared: Sharing, wanted: Wanted, context: Context, new_namespaces: Sequence[str] = ()) -> str:
    # A Namespace is printed only while it is missing, so a GitOps tool must not prune it when it drops out.
    kept = {"argocd.argoproj.io/sync-options": "Prune=false", "kustomize.toolkit.fluxcd.io/prune": "disabled"}
    metadata = ({"name": name, "annotations": dict(kept)} for name in new_namespaces)
    namespaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": each} for each in metadata]
    lines = ["slicetoll's controller writes the flavors and the quotas. Today they come to:"] if wanted.follow else []
    lines += [line for flavor in shared.flavors for line in _summary(flavor, shared, context)]
    lines.append(f"A team borrows what the others leave idle. Its workloads need the label {QUEUE}: {wanted.queue}")
    objects = [*namespaces, *kueue_objects(shared, wanted, context)]
    return "".join(f"# {line}\n" for line in lines) + dump(objects)


def settings_yaml(found: Capacity, context: Context) -> str:
    gpus = context.settings.gpus
    charge_whole = gpus.charge_whole or any(flavor.has_both_ways for flavor in found.flavors)
    section = {"nodeLabel": gpus.node_label, "models": found.models, "chargeWhole": charge_whole}
    return dump([{"backend": context.settings.backend, "pack": True, "gpus": section}])


async def _capacity(session: Session, follow_cluster: bool) -> Capacity:
    settings, reader = session.context.settings, session.reader
    nodes, parts = await reader.digests(NODES), await session.optional(reader.digests(RESOURCE_SLICES))
    if (backend := allocator(nodes, parts or (), settings)) not in ("", settings.backend):
        if follow_cluster:
            session.context = Context(replace(settings, backend=backend))
        else:
            session.notes.append(f"backend is {settings.backend}, but this cluster has only {backend}; {SETTINGS_FIX}")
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


def _summary(flavor: Flavor, shared: Sharing, context: Context) -> Iterator[str]:
    if not flavor.cards and not flavor.cut:
        return
    cut = [f"{count} x {profile.name}" for profile, count in sorted(flavor.cut.items())]
    yield f"{flavor.model}: {listed([counted(flavor.cards, 'card')] * bool(flavor.cards) + cut, 8)}"
    quota = context.settings.quota_resource
    for team, held in team_quotas(flavor, shared.teams, context).items():
        cards = 0 if flavor.cut else held[quota] / flavor.per_card[quota]
        part = "" if flavor.cut else f"{cards:.2f} cards, " if cards % 1 else f"{counted(int(cards), 'card')}, "
        yield f"  {team}: {part}{held[quota]} GB, {counted(held[COMPUTE], 'compute unit')}"


def _sharing_notes(shared: Sharing, named: Mapping[str, Annotations]) -> Iterator[str]:
    if holders := [f"{subject} ({gb} GB)" for subject, gb in sorted(shared.holders.items())]:
        yield f"the teams share what is left after the quota of {listed(holders)}"
    if others := [f"clusterqueue/{name}" for name in shared.teams if name not in named]:
        yield f"the cards are also shared with {listed(others)}, whose quota the controller keeps"
    for name, fault in shared.faults.items():
        yield f"clusterqueue/{name} goes on as before: {fault}"


async def _absent_namespaces(session: Session, teams: Mapping[str, Annotations]) -> list[str]:
    found = await session.optional(session.reader.list(NAMESPACES))
    return [] if found is None else sorted(teams.keys() - {name_of(each) for each in found})


async def _excluded_prefixes(session: Session) -> tuple[str, ...]:
    """Nothing where Kueue's Configuration cannot be had: covering a resource that it ignores does no harm."""
    try:
        kueue = (await installed_kueue(session.reader)).config
    except ApiError:
        return ()
    return tuple(kueue.excluded_prefixes) if kueue else ()
