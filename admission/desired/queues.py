"""Kueue's flavors and queues for a cluster's capacity.

One resource group covers everything, so that a Pod gets its CPU and its slices from the same Nodes. Kueue admits
nothing that asks for a resource outside the groups, so whatever a Node offers is covered.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal

from admission.desired.flavors import Flavor
from admission.desired.quotas import cap_quotas, quantity, scarce_profiles, team_quotas
from admission.desired.shares import Shares
from admission.desired.sharing import Sharing
from admission.errors import InputError
from admission.inventory.teams import SHARE, Team
from handlers import Context
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.gpu.profile import Profile
from handlers.kube.names import NAMESPACE_NAME, WHOLE_GPU
from handlers.kube.unstructured import Json

KUEUE_API = "kueue.x-k8s.io/v1beta2"
_MOST = 64
"""Flavors, and resources, in one of Kueue's resource groups."""


@dataclass(frozen=True, slots=True)
class Wanted:
    shares: Shares
    queue: str
    cohort: str
    api_version: str = KUEUE_API
    excluded: tuple[str, ...] = ()
    """The prefixes of the resources that Kueue ignores."""
    follow: bool = False
    """Whether the flavors and quotas are left to the controller."""


def kueue_objects(shared: Sharing, wanted: Wanted, context: Context) -> list[Json]:
    def made(kind: str, spec: Json, **metadata: object) -> Json:
        return {"apiVersion": wanted.api_version, "kind": kind, "metadata": metadata, "spec": spec}

    groups = resource_groups(shared.flavors, shared.teams, context, wanted.excluded)
    objects = [made("ResourceFlavor", flavor_spec(f), name=f.name) for f in shared.flavors if not wanted.follow]
    for team, share in wanted.shares.items():
        spec = {
            "cohort" if wanted.api_version.endswith("v1beta1") else "cohortName": wanted.cohort,
            "namespaceSelector": {"matchLabels": {NAMESPACE_NAME: team}},
            "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
        }
        if wanted.follow:
            written = f"{Decimal(share.numerator) / share.denominator:f}"
            objects.append(made("ClusterQueue", spec, name=team, annotations={SHARE: written}))
        else:
            objects.append(made("ClusterQueue", spec | {"resourceGroups": groups[team]}, name=team))
        objects.append(made("LocalQueue", {"clusterQueue": team}, name=wanted.queue, namespace=team))
    return objects


def resource_groups(
    flavors: Sequence[Flavor], teams: Mapping[str, Team], context: Context, excluded: tuple[str, ...] = ()
) -> dict[str, list[Json]]:
    """Each team's `spec.resourceGroups`. Raises InputError if Kueue would not take them."""
    counted = {profile.nvidia_resource: profile for profile in scarce_profiles(flavors, context)}
    counted |= {profile.das_resource: profile for profile in _counted_devices(flavors, excluded, context)}
    offered = sorted({name for flavor in flavors for name in flavor.allocatable})
    first = (context.settings.quota_resource, *COMPUTE_RESOURCES, WHOLE_GPU, "cpu", "memory")
    shares = {name: team.share for name, team in teams.items()}
    quotas = {flavor.name: team_quotas(flavor, shares, context, counted) for flavor in flavors}
    limits = {flavor.name: cap_quotas(flavor, teams, quotas[flavor.name]) for flavor in flavors}

    def entry(flavor: str, team: str, resource: str) -> Json:
        quota, limit = (each[flavor][team] if flavor in each else Counter() for each in (quotas, limits))
        made = {"name": resource, "nominalQuota": quantity(resource, quota[resource])}
        return made | ({"borrowingLimit": limit[resource]} if resource in limit and teams[team].has_cohort else {})

    def groups(team: str) -> list[Json]:
        capped = sorted(profile.nvidia_resource for profile in teams[team].caps)
        covered = list(dict.fromkeys([*first, *offered, *counted, *capped]))
        names = [*quotas, *sorted(teams[team].in_use - quotas.keys())]  # one whose Nodes have gone stays, with none
        for what, count in {"flavors": len(names), "resources": len(covered)}.items():
            if count > _MOST:
                raise InputError(f"ClusterQueue {team} needs {count} {what}, and Kueue allows a resource group {_MOST}")
        entries = [{"name": name, "resources": [entry(name, team, each) for each in covered]} for name in names]
        return [{"coveredResources": covered, "flavors": entries}] if entries else []

    return {team: groups(team) for team in teams}


def _counted_devices(flavors: Sequence[Flavor], excluded: tuple[str, ...], context: Context) -> list[Profile]:
    """Where Kueue builds a Workload from a Pod, it sees the devices that the Pod requests."""
    if context.backend.uses_claims or not context.settings.das.request_devices:
        return []
    profiles = {profile for flavor in flavors if flavor.card for profile in flavor.card.profiles}
    return sorted(p for p in profiles if context.is_allowed(p) and not p.das_resource.startswith(excluded))


def flavor_spec(flavor: Flavor) -> Json:
    spec = {
        "nodeLabels": dict(flavor.node_labels),
        "nodeTaints": [{k: v for k, v in taint._asdict().items() if v} for taint in sorted(flavor.taints)],
        "tolerations": [
            {"key": key, "operator": "Exists"} for key in sorted({taint.key for taint in flavor.tolerated})
        ],
    }
    return {key: value for key, value in spec.items() if value}
