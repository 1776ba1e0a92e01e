"""Read who holds each slice of the cluster."""

from collections.abc import Sequence
from dataclasses import replace

from admission.cluster.reader import PODS
from admission.inventory.capacity import Inventory
from admission.inventory.das import ALLOCATION_CLAIMS, NODE_ACCELERATORS
from admission.inventory.holdings import PLACED_PODS, Claim, Holding, allocated_slices, holding, without_pods
from admission.inventory.sources import RESOURCE_CLAIMS
from admission.observe.session import Session
from handlers.kube.objects import uid_of


async def read_holdings(session: Session, inventory: Inventory) -> tuple[Inventory, list[Holding]]:
    """With the inventory, in which DAS's cards then have their places. What cannot be read is never taken for free."""
    reader, context, found = session.reader, session.context, []
    claims: Sequence[Claim] | None = None
    if any(gpu.devices for each in inventory.nodes for gpu in each.gpus):
        claims = await reader.digests(RESOURCE_CLAIMS)
    elif (claims := await session.optional(reader.digests(ALLOCATION_CLAIMS))) is not None:
        cards = dict(await session.optional(reader.digests(NODE_ACCELERATORS)) or ())
        inventory = Inventory([replace(each, gpus=cards.get(each.node.name) or each.gpus) for each in inventory.nodes])
    allocated = dict(allocated_slices(claims or (), inventory, context))
    async for pod in reader.stream(PODS, **PLACED_PODS):
        if (held := holding(pod, allocated, context)).slices:
            found.append(held)
        allocated.pop(uid_of(pod), None)
    return inventory, found + without_pods(claims or (), allocated)
