"""Whether a Node is in service. Quota, flavors, Node summaries and the commands all go by this one table.

The first rule that gives a cause decides. What someone has said of a Node, by a cordon or a taint, holds at once. What
may pass by itself, such as a restart of the kubelet or the driver, holds only after GRACE, so that it moves no quota.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class Signs:
    node: Node
    unknown: str
    """Why its cards cannot be read."""
    lack: str
    """Why it has nothing to offer."""
    down_for: timedelta | None
    """None while it and its driver are up."""
    is_new: bool
    stray_taints: frozenset[Taint] = frozenset()


def shown(taints: Iterable[Taint]) -> str:
    return listed(map(str, sorted(taints)))


def _tainted(meaning: Meaning, says: str) -> Callable[[Signs], str]:
    def cause(signs: Signs) -> str:
        taints = signs.node.tainted(meaning)
        return f"its taint {shown(taints)} says that {says}" if taints else ""

    return cause


def _being_deleted(signs: Signs) -> str:
    return "it is being deleted" if signs.node.is_being_deleted else ""


def _cordoned(signs: Signs) -> str:
    return "it is cordoned" if signs.node.is_cordoned else ""


def _long_down(signs: Signs) -> str:
    trouble = signs.node.trouble
    return trouble.cause if trouble and signs.down_for is not None and signs.down_for >= GRACE else ""


def _just_joined(signs: Signs) -> str:
    return "it has just joined, and may have GPUs that are not published yet" if signs.is_new else ""


def _set_apart(signs: Signs) -> str:
    taints = signs.stray_taints
    return f"it has the taint {shown(taints)}, which other Nodes of the model lack" if taints else ""


def _briefly_down(signs: Signs) -> str:
    if signs.down_for is None:
        return ""
    cause = signs.node.trouble.cause if signs.node.trouble else "its driver does not offer its cards"
    return f"{cause} for the moment"


_RULES: tuple[tuple[Callable[[Signs], str], State], ...] = (
    (lambda signs: signs.unknown, State.UNKNOWN),
    (_tainted(Meaning.LEAVING, "an autoscaler is removing it"), State.UNUSABLE),
    (_being_deleted, State.UNUSABLE),
    (_cordoned, State.UNUSABLE),
    (_tainted(Meaning.SICK, "it is sick"), State.UNUSABLE),
    (_tainted(Meaning.STARTING, "it is not ready yet"), State.UNUSABLE),
    (_long_down, State.UNUSABLE),
    (lambda signs: signs.lack, State.UNUSABLE),
    (_just_joined, State.UNUSABLE),
    (_set_apart, State.UNUSABLE),
    (_briefly_down, State.BRIEFLY_DOWN),
)


def judge(signs: Signs) -> tuple[State, str]:
    """With the cause, unless it is usable."""
    for rule, state in _RULES:
        if cause := rule(signs):
            return state, cause
    return State.USABLE, ""
