"""Whether a Node is in service. Quota, flavors, Node summaries and the commands all go by this one table.

The first rule that applies decides. What someone has said of a Node, by a cordon or a taint, holds at once. What
may pass by itself, such as a restart of the kubelet or the driver, holds only after GRACE, so that it moves no quota.
"""

from collections.abc import Iterable
from datetime import timedelta
from enum import Enum

from admission.inventory.nodes import Node
from admission.inventory.taints import Meaning, Taint
from admission.output.wording import listed

GRACE = timedelta(minutes=5)
JOINING = timedelta(minutes=2)
"""How long a driver is given to publish the cards of a new Node, before that is taken to have none."""


class State(Enum):
    USABLE = "usable"
    BRIEFLY_DOWN = "briefly down"
    UNUSABLE = "unusable"
    UNKNOWN = "unknown"


def shown(taints: Iterable[Taint]) -> str:
    return listed(map(str, sorted(taints)))


def judge(node: Node, lack: str, down_for: timedelta | None, is_new: bool) -> tuple[State, str]:
    """The state of a Node whose cards can be read, with the cause unless it is usable.

    `lack` says why it has nothing to offer. `down_for` is None while it and its driver are up.
    """

    def tainted(meaning: Meaning, says: str) -> tuple[bool, State, str]:
        taints = node.tainted(meaning)
        return bool(taints), State.UNUSABLE, f"its taint {shown(taints)} says that {says}" if taints else ""

    trouble = node.trouble.cause if node.trouble else "its driver does not offer its cards"
    is_long_down = bool(node.trouble) and down_for is not None and down_for >= GRACE
    rules = (
        tainted(Meaning.LEAVING, "an autoscaler is removing it"),
        (node.is_being_deleted, State.UNUSABLE, "it is being deleted"),
        (node.is_cordoned, State.UNUSABLE, "it is cordoned"),
        tainted(Meaning.SICK, "it is sick"),
        tainted(Meaning.STARTING, "it is not ready yet"),
        (is_long_down, State.UNUSABLE, trouble),
        (bool(lack), State.UNUSABLE, lack),
        (is_new, State.UNUSABLE, "it has just joined, and may have GPUs that are not published yet"),
        (down_for is not None, State.BRIEFLY_DOWN, f"{trouble} for the moment"),
    )
    return next(((state, cause) for applies, state, cause in rules if applies), (State.USABLE, ""))
