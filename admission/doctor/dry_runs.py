"""Checks that have the API server admit an object without storing it."""

from collections.abc import AsyncIterator

from msgspec.structs import replace

from admission.cluster.client import ApiError, Reply, path
from admission.cluster.reader import Reader
from admission.cluster.templates import lacks_prioritized_list
from admission.diagnosis.checks.nodes import refuses_pods
from admission.diagnosis.findings import Finding, fault, ok, unchecked, warning
from admission.diagnosis.views import accepted_profiles, is_in_scope, manages
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import LOCAL_QUEUES
from admission.version import PROBE, VERSION, announced
from handlers import Context, decide, pod_sets
from handlers.backends import claims
from handlers.gpu.profile import Profile
from handlers.kube.names import ELASTIC, QUEUE
from handlers.kube.unstructured import Json, items

_ELASTIC_GATE = "ElasticJobsViaWorkloadSlices"
_OTHER_NAMESPACE = "name a namespace where users submit jobs with --namespace"
_SAME_SETTINGS = "restart the server if its settings have changed, or name those it runs with in --config"
_SMALLEST = Profile("1g.5gb", 5)


async def version(snapshot: Snapshot, reader: Reader, namespace: str) -> AsyncIterator[Finding]:
    """Whether the server has this command's version. If no server answers, the check `dry-run` says why."""
    probe = _job({_smallest(snapshot).nvidia_resource: "1"})
    try:
        admitted = await _dry_run(reader, namespace, "jobs", probe)
    except ApiError:
        return
    served = announced(admitted.warnings)
    is_charged = _resources(admitted) != _resources(probe) and snapshot.webhooks.ours and not snapshot.webhooks.das
    if served == VERSION:
        yield ok(f"the server and this command are both {VERSION}")
    elif served or is_charged or _was_audited(snapshot, namespace, admitted):
        yield warning(
            f"the server is {served or 'older than 0.3.0'} and this command is {VERSION}, so findings may be wrong",
            "upgrade the older of the two",
        )


def _smallest(snapshot: Snapshot) -> Profile:
    return min(accepted_profiles(snapshot) or [_SMALLEST], key=lambda profile: (profile.gb, profile.name))


async def charge(snapshot: Snapshot, reader: Reader, namespace: str) -> AsyncIterator[Finding]:
    """Whether a Job and a Pod with a slice are charged. Only the Pod needs the server's right to make templates."""
    if namespace in snapshot.settings.exempt_namespaces or not is_in_scope(snapshot, namespace):
        queued = sorted(each for each, _ in snapshot.items(LOCAL_QUEUES) if manages(snapshot, each))
        such_as = f", such as {queued[0]}" if queued else ""
        yield unchecked(f"the settings leave out namespace {namespace}", _OTHER_NAMESPACE + such_as)
        return
    if accepted_profiles(snapshot) == frozenset():
        yield fault("no model in gpus.models has any of allowedProfiles", "list profiles that the models have")
        return
    profile = _smallest(snapshot)
    limits = {profile.nvidia_resource: "1"}
    for plural, probe in (("jobs", _job(limits)), ("pods", _pod(limits))):
        if plural == "pods" and refuses_pods(snapshot):
            return  # the check `class` says why
        what = f"a {probe['kind']} with one {profile.name} slice"
        try:
            admitted = await _dry_run(reader, namespace, plural, probe)
        except ApiError as error:
            if '.slicetoll.io" denied' in error.message:
                yield fault(f"{what} is refused: {error}", f"do as the refusal says, or {_SAME_SETTINGS}")
            elif '.slicetoll.io": ' in error.message:
                yield fault(
                    f"the API server gets no answer: {error}",
                    "see that the server runs and that its port is open to the API server;"
                    " if an upgrade of Kueue dropped the sidecar, install slicetoll again",
                )
            else:
                raise
            return
        yield (finding := _judge(snapshot, namespace, what, probe, admitted, profile.gb))
        if finding.remedy:
            return  # the Pod would say the same


def _judge(snapshot: Snapshot, namespace: str, what: str, probe: Json, admitted: Reply, gb: int) -> Finding:
    is_audit = snapshot.settings.mode == "audit"
    if _resources(admitted) == _resources(probe):
        if not _was_audited(snapshot, namespace, admitted):
            return fault(
                f"{what} is not charged: in namespace {namespace} the webhook is skipped, or its failure ignored",
                f"see that the server is registered and runs, or {_OTHER_NAMESPACE}",
            )
        if not is_audit:
            return fault(f"{what} is only audited, though the settings say `mode: enforce`", _SAME_SETTINGS)
        return warning(
            "the webhook answers in audit mode: it charges and refuses nothing",
            "set `mode: enforce` when its warnings hold no surprise",
        )
    if is_audit:
        return fault(f"{what} is changed, though the settings say `mode: audit`", _SAME_SETTINGS)
    # What is right needs no second patch.
    again = decide(admitted, None, snapshot.context, namespace)
    if [each.gb for each in pod_sets(admitted, snapshot.context)] != [gb] or again.patch or again.refusals:
        return fault(f"{what} is changed, but not as these settings would change it", _SAME_SETTINGS)
    return ok(f"{what} is charged {gb} GB")


def _was_audited(snapshot: Snapshot, namespace: str, admitted: Reply) -> bool:
    """An audit changes nothing, so it shows only by giving the warnings that our own audit of the object gives."""
    audit = Context(replace(snapshot.settings, mode="audit"), snapshot.context.facts)
    return not set(decide(admitted, None, audit, namespace).warnings).isdisjoint(admitted.warnings)


async def prioritized_list(snapshot: Snapshot, reader: Reader, namespace: str) -> AsyncIterator[Finding]:
    if not snapshot.context.backend.has_fallbacks:
        return
    probe = claims.probe(snapshot.settings, namespace) | {"metadata": {"generateName": f"{PROBE}-"}}
    try:
        await _dry_run(reader, namespace, "resourceclaimtemplates", probe)
    except ApiError as error:
        if error.not_served:
            yield fault(f"the cluster does not serve {probe['apiVersion']}", "use Kubernetes 1.34 or newer")
        elif lacks_prioritized_list(probe, error):
            yield fault(
                "DRAPrioritizedList is off, so every Pod with fallbacks is refused",
                "give the API server and the scheduler --feature-gates=DRAPrioritizedList=true",
            )
        else:
            raise
    else:
        yield ok("DRAPrioritizedList is on in the API server")


async def elastic_gate(snapshot: Snapshot, reader: Reader, namespace: str) -> AsyncIterator[Finding]:
    """Whether Kueue gates an elastic Job. The webhook leaves this probe alone, so a gate on it is Kueue's."""
    wanted = snapshot.settings.resize.auto_elastic
    probe = _job({})
    probe["metadata"]["annotations"] = {ELASTIC: "true"}
    admitted = await _dry_run(reader, namespace, "jobs", probe)
    if {"name": ELASTIC} in items(admitted, "spec", "template", "spec", "schedulingGates"):
        yield ok(f"Kueue's {_ELASTIC_GATE} is on, which allows resize.autoElastic")
    elif not admitted["spec"].get("suspend"):
        yield (unchecked if wanted else warning)(
            f"Kueue does not act on Jobs in namespace {namespace}, so its {_ELASTIC_GATE} cannot be seen",
            f"install Kueue with its batch/job integration, or {_OTHER_NAMESPACE}",
        )
    elif wanted:
        yield fault(
            f"resize.autoElastic is on and Kueue's {_ELASTIC_GATE} is off: jobs hold quota, and their Pods never start",
            f"turn resize.autoElastic off, or set `featureGates: {{{_ELASTIC_GATE}: true}}` in Kueue's configuration",
        )
    else:
        yield ok(f"Kueue's {_ELASTIC_GATE} is off, so resize.autoElastic must stay off")


async def _dry_run(reader: Reader, namespace: str, plural: str, obj: Json) -> Reply:
    return await reader.api.create(path(obj["apiVersion"], plural, namespace), obj, dry_run=True)


def _pod(limits: Json) -> Json:
    """Fit for the `restricted` Pod Security level, and for a ResourceQuota on CPU and memory."""
    container = {
        "name": "main",
        "image": "none",
        "resources": {"limits": {"cpu": "100m", "memory": "128Mi"} | limits},
        "securityContext": {
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": True,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }
    metadata = {"generateName": f"{PROBE}-", "labels": {QUEUE: PROBE}}
    spec = {"restartPolicy": "Never", "containers": [container]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _job(limits: Json) -> Json:
    pod = _pod(limits)
    return pod | {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": pod["spec"]}}}


def _resources(obj: Json) -> set[str]:
    return set(obj["spec"].get("template", obj)["spec"]["containers"][0]["resources"]["limits"])
