"""Checks of the objects that the cluster holds."""

from collections.abc import AsyncIterator
from contextlib import suppress

from admission.cluster.client import Api, ApiError, path
from admission.cluster.reflector import key_of, paths
from admission.doctor.checks.registration import name_of
from admission.doctor.findings import Finding, fault, ok, some, unchecked, warning
from admission.doctor.installation import ADMISSION, Target
from handlers import is_uncharged
from handlers.core.facts import CLUSTER_QUEUE
from handlers.kube.names import NVIDIA_SLICE, QUEUE
from handlers.kube.objects import has_ended
from handlers.kube.unstructured import Json, dig, items, text

_POLICY = "slicetoll-reserved-names"


async def queues(target: Target) -> AsyncIterator[Finding]:
    quota = target.settings.quota_resource
    covered: dict[str, list[str]] = {}
    for collection in paths(CLUSTER_QUEUE):
        covered = covered or {name_of(q): _covered(q) async for q in _served(target.api, collection)}
    remedy = f"add {quota} to coveredResources, with a nominalQuota in GB: see config/samples/queues.yaml"
    covering = [name for name, resources in covered.items() if quota in resources]
    if not covering:
        yield fault(f"no ClusterQueue covers {quota}, so workloads with slices wait for ever", remedy)
        return
    yield ok(f"{quota} is covered by {len(covering)} of {len(covered)} ClusterQueues: {some(covering)}")
    by_slice = [name for name in covered if any(r.startswith(NVIDIA_SLICE) for r in covered[name])]
    if stranded := [name for name in by_slice if name not in covering]:
        yield warning(f"quota in {NVIDIA_SLICE}* alone admits no slices any more: {some(stranded)}", remedy)


async def allocator_class(target: Target) -> AsyncIterator[Finding]:
    das, dra = target.settings.das, target.settings.dra
    api_version, kind, name, maker, key = {
        "das": ("node.k8s.io/v1", "RuntimeClass", das.runtime_class_name, "GPU Operator", "das.runtimeClassName"),
        "dra": ("resource.k8s.io/v1", "DeviceClass", dra.device_class_name, "DRA driver", "dra.deviceClassName"),
    }[target.settings.backend]
    if await target.api.get(path(api_version, f"{kind.lower()}es", name=name)):
        yield ok(f"{kind} {name} exists")
    else:
        yield fault(
            f"{kind} {name} does not exist, so workloads are admitted and their Pods cannot start",
            f"have NVIDIA's {maker} install it, or name another in the setting {key}",
        )


async def name_policy(target: Target) -> AsyncIterator[Finding]:
    if target.settings.backend != "dra":
        return
    policy = await target.api.get(path(ADMISSION, "validatingadmissionpolicies", name=_POLICY))
    bindings = [b async for b in target.api.list(path(ADMISSION, "validatingadmissionpolicybindings"))]
    bound = [binding["spec"] for binding in bindings if binding["spec"]["policyName"] == _POLICY]
    if policy and any("Deny" in spec["validationActions"] for spec in bound):
        yield ok(f"ValidatingAdmissionPolicy {_POLICY} guards our ResourceClaimTemplates")
    else:
        yield fault(
            f"ValidatingAdmissionPolicy {_POLICY} {'has no binding that denies' if policy else 'does not exist'},"
            " so users can swap a ResourceClaimTemplate that they were charged for",
            "kubectl apply -f config/components/dra/policy.yaml",
        )


async def workloads(target: Target) -> AsyncIterator[Finding]:
    query = {} if target.settings.manage_jobs_without_queue_name else {"labelSelector": QUEUE}
    seen: set[str] = set()  # by UID: one object may be served in two versions
    uncharged: dict[str, str] = {}
    unread = []
    for kind in (kind for kind in target.context.kinds if kind.stage != "reservation"):
        try:
            async for obj in _served(target.api, path(kind.api_version, kind.plural), **query):
                seen.add(uid := text(obj, "metadata", "uid"))
                is_over = dig(obj, "metadata", "deletionTimestamp") or has_ended(obj)
                if not is_over and is_uncharged(obj, target.context):
                    uncharged[uid] = f"{kind.name} {'/'.join(key_of(obj))}"
        except ApiError as error:
            unread.append(f"{kind.name}: {error}")
    if uncharged:
        yield (warning if target.settings.mode == "audit" else fault)(
            f"{len(uncharged)} of {len(seen)} queued workloads and Pods ask for slices that they are not charged for",
            "once the webhook enforces, delete each and create it again from its manifest",
            sorted(uncharged.values()),
        )
    if unread:
        yield unchecked("some kinds could not be listed", "use an account that may list them everywhere", unread)
    if not uncharged and not unread:
        yield ok(f"none of {len(seen)} queued workloads and Pods asks for slices that it is not charged for")


async def _served(api: Api, collection: str, **query: str) -> AsyncIterator[Json]:
    """A kind that is not installed has no objects."""
    try:
        async for obj in api.list(collection, **query):
            yield obj
    except ApiError as error:
        # Permission is checked first, so a kind that is not installed may be forbidden too.
        if not error.not_served and not (error.status == 403 and await _is_absent(api, collection)):
            raise


async def _is_absent(api: Api, collection: str) -> bool:
    version, _, plural = collection.rpartition("/")
    with suppress(ApiError):
        served = await api.get(version)
        return not served or all(each["name"] != plural for each in served["resources"])
    return False


def _covered(queue: Json) -> list[str]:
    groups = items(queue, "spec", "resourceGroups")
    return [name for group in groups for name in items(group, "coveredResources") if isinstance(name, str)]
