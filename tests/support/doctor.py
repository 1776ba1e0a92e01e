"""Clusters for doctor's checks, as lists of objects."""

import copy
from collections import defaultdict
from datetime import UTC, datetime

import msgspec

from admission.cluster.reflector import key_of
from admission.diagnosis.findings import Status
from admission.inventory import das, sources
from admission.inventory.kueue_config import KueueConfig
from admission.inventory.snapshot import Snapshot, Unread
from handlers import Context, Settings
from handlers.core import facts
from handlers.core.review.owners import REPLICA_SET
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
_PARTS = [each for module in (sources, das) for each in vars(module).values() if isinstance(each, facts.Source)]
_PARTS += sources.MARKS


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


def parts_of(objects, parts, context):
    """As a listing would fill them."""

    def key(obj):
        return key_of(obj) if "name" in obj["metadata"] else ("", str(id(obj)))  # as if by generateName

    by_kind = defaultdict(list)
    for obj in objects:
        by_kind[obj["apiVersion"].rpartition("/")[0], obj["kind"]].append(obj)
    digests = {part: sources.with_context(part, context).digest for part in parts}
    return {part: {key(obj): digests[part](obj) for obj in by_kind[part.group, part.kind]} for part in parts}


def target(*objects, kueue=(), unread=(), by_operator=False, now=None, **settings):
    """A Snapshot with every part. `kueue` replaces keys of Kueue's Configuration. `unread` names plurals."""
    context = Context(msgspec.convert(settings, Settings))
    kinds = (*facts.SOURCES, *context.kinds, REPLICA_SET)
    parts = parts_of(objects, [*_PARTS, *map(sources.manifests_of, kinds)], context)
    parts |= {part: Unread(f"this account cannot list {part.plural}") for part in parts if part.plural in unread}
    config = KueueConfig(CONFIGURATION | dict(kueue or ()), name="kueue-manager-config", by_operator=by_operator)
    return Snapshot(context.settings, parts, None if kueue is None else config, now=now or datetime.now(UTC))


def passes(findings):
    return {finding.status for finding in findings} == {Status.OK}


def only(status, findings):
    """The one finding that is not OK."""
    (finding,) = (each for each in findings if each.status is not Status.OK)
    assert finding.status.name == status, finding
    return finding
