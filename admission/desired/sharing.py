"""Who shares the cards, and what there is to share. `slicetoll queues`, `doctor` and the controller all go by this."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from fractions import Fraction

from admission.desired.flavors import Flavor
from admission.desired.held import take_off
from admission.desired.loads import Load, Loads, capacity_of, loads_of
from admission.desired.quotas import Team
from admission.errors import InputError
from admission.inventory.flavors import CPU_FLAVOR
from admission.inventory.queues import StoredQueue, terms_in_force
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import CLUSTER_QUEUES, FOR_LOADS, LOCAL_QUEUES
from admission.inventory.terms import CAPS, ByModel, Terms, parse_terms
from admission.output.wording import listed
from handlers.kube.quotas import Quota

SETTLING = timedelta(minutes=1)
"""How long the annotations must have been still before a change of them may stop a job."""

Annotations = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Sharing:
    flavors: Sequence[Flavor]
    teams: Mapping[str, Team]
    """By the name of the ClusterQueue."""
    holders: Mapping[str, int]
    """The GB that comes off the top, by subject, as in `clusterqueue/legacy`."""
    faults: Mapping[str, str]
    """The ClusterQueues with a bad annotation. Each goes on as it was before that."""

    def terms_since(self, name: str, now: datetime) -> tuple[Annotations, datetime]:
        """A team's last annotations that could be used, and when they were first seen."""
        queue = self.teams[name].queue
        record = queue.record if queue else None
        if record and queue and (name in self.faults or record.terms == queue.annotations):
            return record.terms, record.since
        return (queue.annotations if queue and name not in self.faults else {}), now.replace(microsecond=0)

    def is_settled(self, now: datetime) -> bool:
        """A mistyped annotation is an edit that has yet to be finished."""
        return all(name not in self.faults and now - self.terms_since(name, now)[1] >= SETTLING for name in self.teams)


def has_cards(snapshot: Snapshot) -> bool:
    """Whether there is anything to share, now or once an autoscaler brings it. If not, every queue keeps its quota."""
    flavors = capacity_of(snapshot).flavors
    return any(each.amounts for each in snapshot.inventory.nodes) or any(each.model and each.record for each in flavors)


def sharing(snapshot: Snapshot, named: Mapping[str, Annotations] | None = None) -> Sharing:
    """`named` teams have these annotations over those stored. Raises InputError for a bad one.

    Where the Snapshot lacks the Pods and Workloads, what is stranded is as the controller last recorded it.
    """
    flavors, context, named = capacity_of(snapshot).flavors, snapshot.context, named or {}
    loads = loads_of(snapshot) if snapshot.has(*FOR_LOADS, LOCAL_QUEUES) else None
    queues = snapshot.queues_and_cohorts if snapshot.has(CLUSTER_QUEUES) else []
    cluster_queues = {queue.name: queue for queue in queues if queue.kind == "ClusterQueue"}
    ours, gb = {flavor.name for flavor in flavors}, context.settings.quota_resource
    teams, faults = {}, {}
    for name in dict.fromkeys([*named, *(name for name, queue in cluster_queues.items() if queue.is_followed)]):
        queue = cluster_queues.get(name)
        try:
            terms: Terms | None = parse_terms({**(queue.annotations if queue else {}), **named.get(name, {})})
        except InputError as error:
            if name in named or not queue:
                raise InputError(f"clusterqueue/{name}: {error}") from None
            faults[name], terms = str(error), _as_it_was(queue, ours, gb)
        if terms:
            its_loads = _recorded_loads(queue) if loads is None else loads.get(name, {})
            teams[name] = Team(terms, queue, its_loads, name in named or bool(queue and queue.cohort))
    others = []
    for queue in queues:
        if queue.kind != "ClusterQueue" or queue.name not in teams:
            others.append(queue)
        elif queue.is_followed:
            # Jobs that were admitted under a hand-written flavor hold the same cards until they end.
            earlier = [entry for entry in {**queue.quotas, **queue.draining}.items() if entry[0] not in ours]
            others.append(replace(queue, groups=[earlier]))
    others = [_less_stranded(queue, loads or {}) for queue in others]
    flavors, holders = take_off(flavors, others, snapshot.inventory.flavors, context)
    return Sharing(flavors, teams, holders, faults)


def unknown_names(shared: Sharing) -> Iterator[tuple[str, str, str]]:
    """The profiles and models in annotations that no Node has: each team, with an Event's reason and its note."""
    profiles = {profile for flavor in shared.flavors if flavor.card for profile in flavor.card.profiles}
    flavors = {CPU_FLAVOR, *(flavor.name for flavor in shared.flavors)}
    models = listed((flavor.model for flavor in shared.flavors if flavor.model), 8)
    for name, team in shared.teams.items():
        if profiles and (unknown := sorted(profile.name for profile in team.terms.caps.keys() - profiles)):
            yield name, "UnknownProfile", f"{CAPS} has {listed(unknown)}, which no usable card has"
        if unknown := sorted(team.terms.flavors - flavors):
            yield name, "UnknownModel", f"its annotations name {listed(unknown)}, and the models here are {models}"


def _as_it_was(queue: StoredQueue, flavors: set[str], gb: str) -> Terms | None:
    """Its last good terms, or else its quota for as long as the cards last. None if that is in flavors of its own."""
    if terms := terms_in_force(queue):
        return terms
    if not flavors & queue.quotas.keys():
        return None
    floors = {flavor: Fraction(queue.nominal(flavor)[gb]) for flavor in flavors & queue.quotas.keys()}
    return Terms(share=ByModel(Fraction()), min=ByModel(None, floors))


def _less_stranded(queue: StoredQueue, loads: Loads) -> StoredQueue:
    """What it holds on Nodes that are out of service takes nothing from the cards that the teams share."""
    its_loads = loads.get(queue.name, {}) if queue.kind == "ClusterQueue" else {}
    flavors = []
    for flavor, quotas in queue.quotas.items():
        stranded = its_loads.get(flavor, Load()).stranded
        flavors.append((flavor, {name: Quota(max(0, each.nominal - stranded[name])) for name, each in quotas.items()}))
    return replace(queue, groups=[flavors])


def _recorded_loads(queue: StoredQueue | None) -> dict[str, Load]:
    return {flavor: Load(queue.stranded(flavor), queue.stranded(flavor)) for flavor in queue.quotas} if queue else {}
