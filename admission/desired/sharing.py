"""Who shares the cards, and what there is to share. `slicetoll queues` and the controller both go by this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from admission.desired.flavors import Flavor
from admission.desired.held import take_off
from admission.desired.shares import Shares
from admission.errors import InputError
from admission.inventory.teams import StoredQueue, Team, caps_of, team_of
from handlers import Context
from handlers.kube.unstructured import Json


@dataclass(frozen=True, slots=True)
class Sharing:
    flavors: Sequence[Flavor]
    teams: Mapping[str, Team]
    """By the name of the ClusterQueue."""
    holders: Mapping[str, int]
    """The GB that comes off the top, by subject, as in `clusterqueue/legacy`."""
    faults: Mapping[str, str]
    """The ClusterQueues with a bad annotation. Each keeps its quota, as if that were written by hand."""


def sharing(
    flavors: Sequence[Flavor],
    queues: Iterable[StoredQueue],
    node_labels: Mapping[str, Json],
    context: Context,
    named: Shares | None = None,
) -> Sharing:
    """`node_labels` are those of the stored flavors. `named` teams have these shares, whatever is stored."""
    named = named or {}
    teams, others, faults = {name: Team(share) for name, share in named.items()}, [], {}
    ours = {flavor.name for flavor in flavors}
    for queue in queues:
        try:
            if queue.kind != "ClusterQueue" or (queue.share is None and queue.name not in named):
                others.append(queue)
            elif queue.name in named:
                teams[queue.name] = Team(named[queue.name], caps_of(queue), in_use=queue.in_use)
            else:
                teams[queue.name] = team_of(queue)
        except InputError as error:
            if queue.name in named:
                raise InputError(f"{queue.subject}: {error}") from None
            faults[queue.name] = str(error)
            others.append(queue)
        if queue.share is not None and queue.name in teams:
            # Jobs that were admitted under a hand-written flavor hold the same cards until they end.
            earlier = [entry for entry in {**queue.quotas, **queue.draining}.items() if entry[0] not in ours]
            others.append(replace(queue, groups=[earlier]))
    flavors, holders = take_off(flavors, others, node_labels, context)
    return Sharing(flavors, teams, holders, faults)
