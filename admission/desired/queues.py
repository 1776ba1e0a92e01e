"""Kueue's flavors and queues for a cluster's capacity.

One resource group covers everything, so that a Pod gets its CPU and its slices from the same Nodes. Kueue admits
nothing that asks for a resource outside the groups, so whatever a Node offers is covered.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from admission.desired.amounts import quantity
from admission.desired.flavors import Flavor
from admission.desired.limits import BORROWING, LENDING, Limits, apply_caps, asked_for, given_limits, in_force
from admission.desired.quotas import Team, scarce_resources, team_quotas
from admission.desired.sharing import Annotations, Sharing
from admission.errors import InputError
from admission.inventory.queues import OWN_QUOTA_FIRST, Groups, read_groups
from handlers import Context
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.gpu.profile import Profile
from handlers.gpu.scarcity import COUNTER, SLICED, Scarce, Scarcity
from handlers.kube.names import NAMESPACE_NAME, WHOLE_GPU
from handlers.kube.unstructured import Json

KUEUE_API = "kueue.x-k8s.io/v1beta2"
_MOST = 64
"""Flavors, and resources, in one of Kueue's resource groups."""


@dataclass(frozen=True, slots=True)
class Wanted:
    teams: Mapping[str, Annotations]
    queue: str
    cohort: str
    api_version: str = KUEUE_API
    excluded: tuple[str, ...] = ()
    """The prefixes of the resources that Kueue ignores."""
    follow: bool = False
    """Whether the flavors and quotas are left to the controller."""


class Allotment(NamedTuple):
    """What one team's ClusterQueue should have."""

    groups: list[Json]
    """For `spec.resourceGroups`."""
    quotas: Groups
    """The same, as it will be read back."""
    given_limits: Limits
    """The limits that someone else wrote, in force or not."""


def kueue_objects(shared: Sharing, wanted: Wanted, context: Context) -> list[Json]:
    def made(kind: str, spec: Json, **metadata: object) -> Json:
        return {"apiVersion": wanted.api_version, "kind": kind, "metadata": metadata, "spec": spec}

    allotted = allotments(shared, context, wanted.excluded)
    flavors = [flavor for flavor in shared.flavors if flavor.nodes and not wanted.follow]
    objects = [made("ResourceFlavor", flavor_spec(flavor), name=flavor.name) for flavor in flavors]
    for team, annotations in wanted.teams.items():
        spec = {
            "cohort" if wanted.api_version.endswith("v1beta1") else "cohortName": wanted.cohort,
            "namespaceSelector": {"matchLabels": {NAMESPACE_NAME: team}},
            "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
            "flavorFungibility": dict(OWN_QUOTA_FIRST),
        }
        if wanted.follow:
            objects.append(made("ClusterQueue", spec, name=team, annotations=dict(annotations)))
        else:
            objects.append(made("ClusterQueue", spec | {"resourceGroups": allotted[team].groups}, name=team))
        objects.append(made("LocalQueue", {"clusterQueue": team}, name=wanted.queue, namespace=team))
    return objects


def allotments(
    shared: Sharing, context: Context, excluded: tuple[str, ...] = (), is_settled: bool = True
) -> dict[str, Allotment]:
    """By team. Raises InputError if Kueue would not take them."""
    flavors, teams, gb = shared.flavors, shared.teams, context.settings.quota_resource
    offered = sorted({name for flavor in flavors for name in flavor.allocatable})
    for_all = [gb, *COMPUTE_RESOURCES, WHOLE_GPU, "cpu", "memory", *offered]
    for_team = {name: _capped_or_stranded(team, flavors) for name, team in teams.items()}
    counted = scarce_resources(flavors, context)
    counted |= {p.das_resource: Scarcity(1, {p.name: 1}) for p in _counted_devices(flavors, excluded, context)}
    counted = _within_a_group(counted, [{*for_all, *its} for its in for_team.values()])
    profiles = {flavor.name: [*flavor.card.profiles] if flavor.card else [] for flavor in flavors}
    quotas = {flavor.name: team_quotas(flavor, teams, context, counted, is_settled) for flavor in flavors}
    for flavor in flavors:
        apply_caps(flavor.name, profiles[flavor.name], teams, quotas[flavor.name])

    def allot(name: str) -> Allotment:
        team, queue = teams[name], teams[name].queue
        covered = list(dict.fromkeys([*for_all, *counted, *for_team[name]]))
        own = {f.name: quotas[f.name][name] for f in flavors if f.nodes or team.load(f.name).stranded}
        # A flavor whose Nodes have gone stays, with no quota, while Workloads hold some of it.
        own |= {flavor: Counter() for flavor in sorted(queue.in_use - own.keys() if queue else ())}
        for what, count in {"flavors": len(own), "resources": len(covered)}.items():
            if count > _MOST:
                raise InputError(f"ClusterQueue {name} needs {count} {what}, and Kueue allows a resource group {_MOST}")
        given = given_limits(queue, team.terms, gb) if queue and queue.is_followed else {}
        asked: Limits = {}
        for flavor, quota in own.items():
            asked |= asked_for(team.terms, flavor, quota, profiles.get(flavor, ()), gb)
        limits = in_force(asked, given, own) if team.has_cohort else {}  # Kueue refuses them outside a cohort
        entries = [_flavor_quotas(flavor, quota, covered, limits) for flavor, quota in own.items()]
        groups: list[Json] = [{"coveredResources": covered, "flavors": entries}] if entries else []
        return Allotment(groups, read_groups(groups), given)

    return {name: allot(name) for name in teams}


def _capped_or_stranded(team: Team, flavors: Sequence[Flavor]) -> list[str]:
    capped = sorted(profile.nvidia_resource for profile in team.terms.caps)
    return capped + sorted({resource for flavor in flavors for resource in team.load(flavor.name).stranded})


def _within_a_group(counted: Scarce, others: Sequence[set[str]]) -> dict[str, Scarcity]:
    """Leaves out counters until the rest fit beside each team's other resources, since some quota is better than none.

    All teams keep the same ones, or they could not borrow each other's cards. The `counter-sliced-` ones go first,
    because each profile's own quota does much of their work.
    """
    kept = dict(counted)
    counters = sorted((name for name in kept if name.startswith(COUNTER)), key=lambda name: name.startswith(SLICED))
    while counters and any(len(each | kept.keys()) > _MOST for each in others):
        del kept[counters.pop()]
    return kept


def _flavor_quotas(flavor: str, quota: Counter[str], covered: list[str], limits: Limits) -> Json:
    def entry(name: str) -> Json:
        fields = {
            field: limits[flavor, name, field] for field in (BORROWING, LENDING) if (flavor, name, field) in limits
        }
        amounts = {"nominalQuota": quota[name]} | fields
        return {"name": name} | {field: quantity(name, amount) for field, amount in amounts.items()}

    return {"name": flavor, "resources": [entry(name) for name in covered]}


def _counted_devices(flavors: Sequence[Flavor], excluded: tuple[str, ...], context: Context) -> list[Profile]:
    """The profiles whose DAS resources need a quota, since Kueue sees those when it builds a Workload from a Pod."""
    if context.backend.uses_claims:
        return []
    profiles = {profile for flavor in flavors if flavor.card for profile in flavor.card.profiles}
    return sorted(p for p in profiles if context.is_allowed(p) and not p.das_resource.startswith(excluded))


def flavor_spec(flavor: Flavor) -> Json:
    spec = {
        "nodeLabels": dict(flavor.node_labels),
        "nodeTaints": [{k: v for k, v in taint._asdict().items() if v} for taint in sorted(flavor.pool.taints)],
        "tolerations": list(flavor.pool.tolerations),
    }
    return {key: value for key, value in spec.items() if value}
