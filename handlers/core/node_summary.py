"""What the Nodes of one ResourceFlavor are like: enough to tell that a Pod fits none of them, never that it fits.

The controller keeps it in the flavor's annotation `slicetoll.io/nodes`, so that the webhook holds no Nodes. It is a
stored format. Nodes with the same cards form one group, in which each label has a list of values.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import msgspec

from handlers.gpu.compute import compute_resources
from handlers.gpu.profile import Profile, Slices
from handlers.gpu.scarcity import COUNTER, Scarce
from handlers.kube.selectors import could_select
from handlers.kube.unstructured import Json

ANY_NODE = "any"
"""What an admin writes in place of a summary."""
GB = "gb"
Room = Mapping[str, int]
"""The most that one Node holds: of each profile by its name, of `GB`, of each compute resource and of each counter."""
Needs = Sequence[Sequence[Slices]]
"""For each request of a Pod, its alternatives."""

_LONGEST = 100_000
"""Kubernetes allows an object's annotations 256 KiB."""


class NodeGroup(msgspec.Struct, frozen=True, omit_defaults=True):
    room: dict[str, int]
    labels: dict[str, list[str | None] | None]
    """None in a list stands for the Nodes that lack the label, and None for a list that was too long to keep."""
    takes: dict[str, dict[str, int]] = {}
    """For each counter in `room`, what one slice of each profile counts."""

    def holds(self, needs: Needs) -> bool:
        least: Counter[str] = Counter()
        for alternatives in needs:
            if not (possible := [taken for taken in map(self._taken, alternatives) if self._has(taken)]):
                return False
            if len(needs) == 1:
                return True
            least.update({name: min(each.get(name, 0) for each in possible) for name in possible[0]})
        return self._has(least)

    def is_selected_by(self, pod_spec: Json) -> bool:
        return could_select(pod_spec, lambda key: self.labels.get(key, [None]))

    def _taken(self, slices: Slices) -> Room:
        taken = _amounts(tuple(slices.items()))
        for name, takes in self.takes.items():
            if amount := sum(takes.get(profile.name, 0) * count for profile, count in slices.items()):
                taken = {**taken, name: amount}
        return taken

    def _has(self, wanted: Room) -> bool:
        return all(amount <= self.room.get(name, 0) for name, amount in wanted.items())


@lru_cache(maxsize=512)
def _amounts(slices: tuple[tuple[Profile, int], ...]) -> Room:
    """What these slices take of a `Room`."""
    taken: Counter[str] = Counter()
    for profile, count in slices:
        for name, each in {profile.name: 1, GB: profile.gb, **compute_resources(profile.compute)}.items():
            taken[name] += each * count
    return taken


def summarize(nodes: Iterable[tuple[Mapping[str, str], Room]], scarce: Scarce | None = None) -> str:
    """From each Node's labels and room. The same Nodes give the same text, in any order."""
    alike: dict[tuple[tuple[str, int], ...], list[Mapping[str, str]]] = defaultdict(list)
    for labels, room in nodes:
        alike[tuple(sorted((name, amount) for name, amount in room.items() if amount))].append(labels)
    takes = {name: each.takes for name, each in (scarce or {}).items() if name.startswith(COUNTER)}
    groups = [
        NodeGroup(dict(room), _values(alike[room]), {name: takes[name] for name, _ in room if name in takes})
        for room in sorted(alike)
    ]
    longest_last = sorted((len(values or ()), key, i) for i, g in enumerate(groups) for key, values in g.labels.items())
    while len(text := msgspec.json.encode(groups)) > _LONGEST and longest_last:
        _, key, index = longest_last.pop()
        groups[index].labels[key] = None
    return text.decode()


def _values(labels: list[Mapping[str, str]]) -> dict[str, list[str | None] | None]:
    return {key: sorted({each.get(key) for each in labels}, key=repr) for key in sorted(set().union(*labels))}


def read_summary(text: str) -> tuple[NodeGroup, ...]:
    """Text that is no summary, such as an admin's `any`, gives no groups. No Pod is then ruled out."""
    try:
        return msgspec.json.decode(text, type=tuple[NodeGroup, ...])
    except (msgspec.DecodeError, RecursionError):
        return ()
