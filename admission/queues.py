"""What `slicetoll queues` reads, and the text that it prints."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from admission.cluster.client import ApiError
from admission.desired.flavors import Capacity, Flavor, settings_notes
from admission.desired.loads import capacity_of
from admission.desired.queues import KUEUE_API, Wanted, kueue_objects
from admission.desired.quotas import team_quotas
from admission.desired.sharing import Annotations, Sharing, sharing
from admission.desired.shortfalls import shortfalls
from admission.documents.manifests import dump
from admission.errors import InputError
from admission.inventory.capacity import allocator
from admission.inventory.sources import CLUSTER_QUEUES, FOR_INVENTORY, FOR_QUEUES, NAMESPACES, NODES, RESOURCE_SLICES
from admission.observe.installed import installed_kueue
from admission.observe.listing import Listing
from admission.output.wording import counted, listed, plural, printable
from handlers import Context
from handlers.core.settings import AUTO
from handlers.gpu.compute import COMPUTE
from handlers.kube.names import QUEUE, WHOLE_GPU
from handlers.kube.unstructured import Json, mapping


async def print_settings(listing: Listing) -> str:
    return settings_yaml(await _capacity(listing), listing.snapshot().context, listing.given)


async def print_queues(
    listing: Listing, teams: Mapping[str, Annotations], queue: str, cohort: str, follow: bool
) -> str:
    found = await _capacity(listing)
    snapshot = await listing.add(*FOR_QUEUES, NAMESPACES)
    shared, context, notes = sharing(snapshot, teams), snapshot.context, listing.notes
    notes += settings_notes(found, context)
    if not (api_version := await listing.reader.served_version(CLUSTER_QUEUES)):
        notes.append("Kueue is not installed here; install it before you apply this")
    notes += [*_sharing_notes(shared, teams), *(each.cause for each in shortfalls(shared, context))]
    stored = snapshot.known(CLUSTER_QUEUES).values()
    followed = [each.subject for each in stored if each.is_followed and each.name in teams]
    if followed and not follow:
        notes.append(f"the controller keeps the quota of {listed(followed)}; add --follow to leave it so")
    existing = {name for _, name in snapshot.items(NAMESPACES)} if snapshot.has(NAMESPACES) else teams.keys()
    if absent := sorted(teams.keys() - existing):
        notes.append(f"this also creates the {plural('namespace', len(absent))} {listed(absent)}")
    excluded = () if follow or followed else await _excluded_prefixes(listing)  # the controller cannot read them
    wanted = Wanted(teams, queue, cohort, api_version or KUEUE_API, excluded, follow)
    return queues_yaml(shared, wanted, context, absent)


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


def settings_yaml(found: Capacity, context: Context, given: Json) -> str:
    """What is given, with what was found written out, for where there is no cluster to ask."""
    settings = context.settings
    spelt_out: Json = {"backend": settings.backend}
    if settings.manage_jobs_without_queue_name:
        spelt_out["manageJobsWithoutQueueName"] = True
    if requirements := settings.managed_namespace_selector.requirements:
        spelt_out["managedNamespaceSelector"] = {"matchExpressions": requirements}
    gpus = mapping(given, "gpus") | {"models": {**found.models, **mapping(given, "gpus", "models")}}
    # Once its model is listed, a card with MIG off would bring GB that slices could be admitted to.
    has_both_ways = any(each.has_both_ways for each in found.flavors)
    is_apart = not context.listed and not context.backend.uses_claims and not has_both_ways
    if is_apart and any(f.cards and f.allocatable[WHOLE_GPU] for f in found.flavors):
        gpus.setdefault("chargeWhole", False)
    kept = {key: value for key, value in given.items() if value is not None and key != "backend"}
    return dump([spelt_out | kept | {"gpus": gpus}])


async def _capacity(listing: Listing) -> Capacity:
    snapshot, settings = await listing.add(*FOR_INVENTORY), listing.settings
    backend = allocator(snapshot.all(NODES), snapshot.known(RESOURCE_SLICES).values(), settings)
    if backend and settings.backend == AUTO:  # nothing is installed yet
        listing.settings = replace(settings, backend=backend)
        snapshot = listing.snapshot()
    elif backend not in ("", settings.backend):
        remedy = f"install again with backend: {backend}"
        listing.notes.append(f"backend is {settings.backend}, but this cluster has only {backend}; {remedy}")
    found = capacity_of(snapshot)
    if not found.has_slices:
        hint = f"no Node has ResourceSlices of {settings.dra.driver}, or the labels of NVIDIA's gpu-feature-discovery"
        lines = ["no Node has GPUs that can be cut into slices", *(found.notes or [hint]), *listing.remarks]
        raise InputError("\n  ".join(map(printable, lines)))
    listing.notes += found.notes
    return found


def _summary(flavor: Flavor, shared: Sharing, context: Context) -> Iterator[str]:
    if not flavor.cards and not flavor.cut:
        return
    parts = [counted(flavor.cards, "card")] if flavor.cards else []
    parts += [f"{count} x {profile.name}" for profile, count in sorted(flavor.cut.items())]
    yield f"{flavor.model}: {listed(parts, 8)}"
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


async def _excluded_prefixes(listing: Listing) -> tuple[str, ...]:
    """Nothing where Kueue's Configuration cannot be had: covering a resource that it ignores does no harm."""
    try:
        kueue = (await installed_kueue(listing.reader)).config
    except ApiError:
        return ()
    return tuple(kueue.excluded_prefixes) if kueue else ()
