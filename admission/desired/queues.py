"""Kueue's flavors and queues for a cluster's capacity.

One resource group covers everything, so that a Pod gets its CPU and its slices from the same Nodes. Kueue admits
nothing that asks for a resource outside the groups, so whatever a Node offers is covered.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from admission.desired.flavors import Flavor
from admission.desired.quotas import quantity, scarce_profiles, team_quotas
from admission.desired.shares import Shares
from admission.errors import InputError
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


def kueue_objects(flavors: Sequence[Flavor], wanted: Wanted, context: Context) -> list[Json]:
    def made(kind: str, spec: Json, **metadata: str) -> Json:
        return {"apiVersion": wanted.api_version, "kind": kind, "metadata": metadata, "spec": spec}

    objects = [made("ResourceFlavor", flavor_spec(flavor), name=flavor.name) for flavor in flavors]
    for team, groups in resource_groups(flavors, wanted.shares, context, wanted.excluded).items():
        spec = {
            "cohort" if wanted.api_version.endswith("v1beta1") else "cohortName": wanted.cohort,
            "namespaceSelector": {"matchLabels": {NAMESPACE_NAME: team}},
            "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
            "resourceGroups": groups,
        }
        objects.append(made("ClusterQueue", spec, name=team))
        objects.append(made("LocalQueue", {"clusterQueue": team}, name=wanted.queue, namespace=team))
    return objects


def resource_groups(
    flavors: Sequence[Flavor], shares: Shares, context: Context, excluded: tuple[str, ...] = ()
) -> dict[str, list[Json]]:
    """Each team's `spec.resourceGroups`. Raises InputError if Kueue would not take them."""
    counted = {profile.nvidia_resource: profile for profile in scarce_profiles(flavors, context)}
    counted |= {profile.das_resource: profile for profile in _counted_devices(flavors, excluded, context)}
    offered = sorted({name for flavor in flavors for name in flavor.allocatable})
    first = (context.settings.quota_resource, *COMPUTE_RESOURCES, WHOLE_GPU, "cpu", "memory")
    covered = list(dict.fromkeys([*first, *offered, *counted]))
    for what, count in {"flavors": len(flavors), "resources": len(covered)}.items():
        if count > _MOST:
            raise InputError(f"the Nodes need {count} {what}, and Kueue allows a resource group {_MOST}")
    quotas = {flavor.name: team_quotas(flavor, shares, context, counted) for flavor in flavors}

    def group(team: str) -> Json:
        entries = [
            {"name": name, "resources": [{"name": r, "nominalQuota": quantity(r, teams[team][r])} for r in covered]}
            for name, teams in quotas.items()
        ]
        return {"coveredResources": [*covered], "flavors": entries}

    return {team: [group(team)] for team in shares}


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
