"""What the webhook is to know of a flavor's Nodes. `handlers.core.node_summary` has the format."""

from collections.abc import Mapping

from admission.inventory.capacity import Inventory
from admission.inventory.node_capacity import NodeCapacity
from handlers.core.node_summary import GB, Room, summarize
from handlers.gpu.scarcity import COUNTER, scarcest


def node_summary(inventory: Inventory, labels: Mapping[str, str], quota_resource: str) -> str:
    """Sum up the Nodes that quota counts. If none has slices, the summary is empty and so rules nothing out."""
    nodes = [each for each in inventory.serving(labels) if each.amounts]
    if not all(each.profiles or each.card for each in nodes):
        return ""  # nothing tells which profiles they have
    rooms = [(each.node.labels, _room(each, quota_resource)) for each in nodes]
    return summarize(rooms, scarcest(each.scarce for each in nodes)) if nodes else ""


def _room(found: NodeCapacity, quota_resource: str) -> Room:
    room = {GB if name == quota_resource else name: amount for name, amount in found.amounts.items()}
    for profile in found.profiles or (found.card.profiles if found.card else ()):
        is_known = not found.on_demand or (found.card and profile in found.card.profiles)
        room[profile.name] = found.most(profile.nvidia_resource) if is_known else room[GB] // profile.gb
    room |= {name: found.most(name) for name in found.scarce if name.startswith(COUNTER)}
    return room | {profile.name: found.most(profile.nvidia_resource) for profile in found.cut}
