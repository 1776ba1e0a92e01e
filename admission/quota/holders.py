"""Read who holds each slice of the cluster."""

from admission.cluster.reader import PODS
from admission.inventory.capacity import Inventory
from admission.inventory.holdings import PLACED_PODS, Holding, allocated_slices, holding, without_pods
from admission.inventory.sources import RESOURCE_CLAIMS
from admission.session import Session
from handlers.kube.objects import uid_of


async def read_holdings(session: Session, inventory: Inventory) -> list[Holding]:
    """Raises Forbidden rather than take what it cannot see for free."""
    reader, context, found = session.reader, session.context, []
    claims = (
        await reader.digests(RESOURCE_CLAIMS) if any(gpu.devices for n in inventory.nodes for gpu in n.gpus) else ()
    )
    allocated = dict(allocated_slices(claims, inventory, context))
    async for pod in reader.stream(PODS, **PLACED_PODS):
        if (held := holding(pod, allocated, context)).slices:
            found.append(held)
        allocated.pop(uid_of(pod), None)
    return found + without_pods(claims, allocated)
