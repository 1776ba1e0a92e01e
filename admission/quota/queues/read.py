"""Read what `slicetoll queues` needs."""

from admission.cluster.client import ApiError
from admission.cluster.reader import CLUSTER_QUEUES, NAMESPACES, NODES, RESOURCE_SLICES
from admission.errors import InputError
from admission.installation import installed_kueue
from admission.output.wording import listed, printable
from admission.quota.queues.flavors import Inventory, take_inventory
from admission.quota.queues.objects import KUEUE_API, Wanted
from admission.quota.queues.output import queues_yaml, settings_notes, settings_yaml
from admission.quota.queues.shares import Shares
from admission.session import Session
from handlers.kube.objects import is_being_deleted, name_of
from handlers.kube.unstructured import items


async def read_settings(session: Session) -> str:
    return settings_yaml(await _inventory(session), session.context)


async def read_queues(session: Session, shares: Shares, queue: str, cohort: str) -> str:
    inventory, api_version = await _inventory(session), await session.reader.served_version(CLUSTER_QUEUES)
    session.notes += settings_notes(inventory, session.context)
    if not api_version:
        session.notes.append("Kueue is not installed here; install it before you apply this")
    if others := await _other_queues(session, shares):
        session.notes.append(f"these queues share out every card, so remove the quota for slices from {listed(others)}")
    if absent := await _absent_namespaces(session, shares):
        session.notes.append(f"this also creates the namespace{'s' * (len(absent) > 1)} {listed(absent)}")
    wanted = Wanted(shares, queue, cohort, api_version or KUEUE_API, await _excluded_prefixes(session))
    return queues_yaml(inventory, wanted, session.context, absent)


async def _inventory(session: Session) -> Inventory:
    nodes, published = await session.reader.list(NODES), session.reader.list(RESOURCE_SLICES)
    resource_slices = await (published if session.context.backend.uses_claims else session.optional(published))
    inventory = take_inventory(nodes, resource_slices or (), session.context)
    if not any(flavor.cards or flavor.fixed for flavor in inventory.flavors):
        hint = "NVIDIA's GPU Operator labels such Nodes with nvidia.com/gpu.product and nvidia.com/gpu.count"
        causes = [*inventory.notes, *session.notes] if inventory.notes else [hint, *session.notes]
        raise InputError("\n  ".join(map(printable, ["no Node has GPUs that can be cut into slices", *causes])))
    session.notes += inventory.notes
    return inventory


async def _other_queues(session: Session, shares: Shares) -> list[str]:
    quota = session.context.settings.quota_resource
    return [
        f"clusterqueue/{name}"
        for queue in await session.optional(session.reader.list(CLUSTER_QUEUES)) or ()
        if (name := name_of(queue)) not in shares
        and not is_being_deleted(queue)
        and any(quota in items(group, "coveredResources") for group in items(queue, "spec", "resourceGroups"))
    ]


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
