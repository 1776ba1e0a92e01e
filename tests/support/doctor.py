"""Clusters for doctor's checks, as lists of objects."""

import copy
from collections import defaultdict

import msgspec

from admission.diagnosis.findings import Status
from admission.diagnosis.snapshot import Snapshot
from admission.diagnosis.target import Target
from admission.inventory.kueue_config import KueueConfig
from admission.inventory.sources import NODES, RESOURCE_CLAIMS, RESOURCE_SLICES
from handlers import Settings
from handlers.gpu.cards import CARDS
from tests.support.workloads import MEM, MULTIKUEUE

KUEUE = "kueue.x-k8s.io/v1beta2"
PRODUCT = "nvidia.com/gpu.product"
A100, H100 = "NVIDIA-A100-SXM4-40GB", "NVIDIA-H100-80GB-HBM3"
MODELS = {A100: "a100-40gb", H100: "h100-80gb"}
CONFIGURATION = {
    "kind": "Configuration",
    "integrations": {"frameworks": ["batch/job", "pod", "deployment"]},
    "resources": {"excludeResourcePrefixes": ["mig.das.com/"]},
}
_DIGESTS = {source.kind: source.digest for source in (NODES, RESOURCE_SLICES, RESOURCE_CLAIMS)}


def thing(api_version, kind, name, namespace=None, labels=None, **fields):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": api_version, "kind": kind, "metadata": {k: v for k, v in metadata.items() if v}, **fields}


def das_node(name="gpu", model=H100, card=None, offers=(MEM,), **spec):
    """As DAS's daemon and the controller leave it."""
    devices = [profile.das_resource for profile in CARDS[card or MODELS[model]].profiles]
    status = {"allocatable": dict.fromkeys((*devices, *offers), "80")}
    return thing(
        "v1",
        "Node",
        name,
        labels={"nvidia.com/gpu.count": "8"} | ({PRODUCT: model} if model else {}),
        spec=spec,
        status=status,
    )


def flavor(name, model=None, **spec):
    return thing(KUEUE, "ResourceFlavor", name, spec=spec | ({"nodeLabels": {PRODUCT: model}} if model else {}))


def queues(name="queue", covered=(MEM,), flavors=("any",), quota=80, namespace="default", dispatches=False, **spec):
    """A ClusterQueue, and a LocalQueue of the same name."""
    quotas = [{"name": resource, "nominalQuota": quota} for resource in covered]
    group = {"coveredResources": [*covered], "flavors": [{"name": each, "resources": quotas} for each in flavors]}
    made = [thing(KUEUE, "LocalQueue", name, namespace, spec={"clusterQueue": name})]
    if dispatches:
        spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": name}]}
        made.append(thing(KUEUE, "AdmissionCheck", name, spec={"controllerName": MULTIKUEUE}))
    return [thing(KUEUE, "ClusterQueue", name, spec={"namespaceSelector": {}, "resourceGroups": [group]} | spec), *made]


def stored(obj, namespace="default", owner=None):
    """With a namespace, a UID and its controller."""
    obj = copy.deepcopy(dict(obj))
    metadata = obj["metadata"]
    metadata |= {"namespace": namespace, "uid": f"{obj['kind']}/{namespace}/{metadata['name']}"}
    if owner:
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
        metadata["ownerReferences"] = [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]
    return obj


def target(*objects, kueue=(), unread=(), by_operator=False, **settings):
    """`kueue` replaces keys of Kueue's Configuration. `unread` maps a collection to the error that reading it gave."""
    collections = defaultdict(list)
    for obj in objects:
        plural = obj["kind"].lower().removesuffix("y") + {"s": "es", "y": "ies"}.get(obj["kind"][-1], "s")
        collections[obj["apiVersion"].rpartition("/")[0], plural].append(_DIGESTS.get(obj["kind"], dict)(obj))
    collections.update({(kind.group, kind.plural): error for kind, error in dict(unread).items()})
    config = KueueConfig(CONFIGURATION | dict(kueue or ()), name="kueue-manager-config", by_operator=by_operator)
    return Target(msgspec.convert(settings, Settings), Snapshot(collections), None if kueue is None else config)


def passes(findings):
    return {finding.status for finding in findings} == {Status.OK}


def only(status, findings):
    """The one finding that is not OK."""
    (finding,) = (each for each in findings if each.status is not Status.OK)
    assert finding.status.name == status, finding
    return finding
