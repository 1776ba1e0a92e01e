"""The objects that `slicetoll queues` prints.

One resource group covers everything, so that a Pod gets its CPU and its slices from the same Nodes. Kueue admits
nothing that asks for a resource outside the groups, so whatever a Node offers is covered.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from admission.errors import InputError
from admission.quota.queues.flavors import Flavor, Taint
from admission.quota.queues.quotas import quantity, team_quotas
from admission.quota.queues.shares import Shares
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
    quota, devices = context.settings.quota_resource, _counted_devices(flavors, wanted, context)
    offered = sorted({name for flavor in flavors for name in flavor.allocatable})
    first = (quota, *COMPUTE_RESOURCES, WHOLE_GPU, "cpu", "memory")
    covered = list(dict.fromkeys([*first, *offered, *(profile.das_resource for profile in devices)]))
    for what, count in {"flavors": len(flavors), "resources": len(covered)}.items():
        if count > _MOST:
            raise InputError(f"the Nodes need {count} {what}, and Kueue allows a resource group {_MOST}")
    quotas = {flavor.name: team_quotas(flavor, wanted.shares, quota, devices) for flavor in flavors}

    def made(kind: str, spec: Json, **metadata: str) -> Json:
        return {"apiVersion": wanted.api_version, "kind": kind, "metadata": metadata, "spec": spec}

    label = context.settings.gpus.node_label
    objects = [made("ResourceFlavor", _flavor_spec(flavor, label), name=flavor.name) for flavor in flavors]
    for team in wanted.shares:
        entries = [
            {"name": name, "resources": [{"name": r, "nominalQuota": quantity(r, teams[team][r])} for r in covered]}
            for name, teams in quotas.items()
        ]
        spec = {
            "cohort" if wanted.api_version.endswith("v1beta1") else "cohortName": wanted.cohort,
            "namespaceSelector": {"matchLabels": {NAMESPACE_NAME: team}},
            "preemption": {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"},
            "resourceGroups": [{"coveredResources": [*covered], "flavors": entries}],
        }
        objects.append(made("ClusterQueue", spec, name=team))
        objects.append(made("LocalQueue", {"clusterQueue": team}, name=wanted.queue, namespace=team))
    return objects


def _counted_devices(flavors: Sequence[Flavor], wanted: Wanted, context: Context) -> list[Profile]:
    """Where Kueue builds a Workload from a Pod, it sees the devices that the Pod requests."""
    if context.backend.uses_claims or not context.settings.das.request_devices:
        return []
    profiles = {profile for flavor in flavors if flavor.card for profile in flavor.card.profiles}
    return sorted(p for p in profiles if context.is_allowed(p) and not p.das_resource.startswith(wanted.excluded))


def _flavor_spec(flavor: Flavor, label: str) -> Json:
    spec = {
        "nodeLabels": {label: flavor.model} if flavor.model else {},
        "nodeTaints": [_taint(taint) for taint in sorted(flavor.taints)],
        "tolerations": [{"key": key, "operator": "Exists"} for key in sorted({taint[0] for taint in flavor.tolerated})],
    }
    return {key: value for key, value in spec.items() if value}


def _taint(taint: Taint) -> Json:
    return {key: value for key, value in zip(("key", "value", "effect"), taint, strict=True) if value}
