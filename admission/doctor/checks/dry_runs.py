"""Checks that have the API server admit an object without storing it."""

from collections.abc import AsyncIterator

from admission.cluster.client import ApiError, Reply, path
from admission.cluster.templates import lacks_prioritized_list
from admission.doctor.findings import Finding, fault, ok, unchecked, warning
from admission.doctor.installation import Target
from handlers import decide, pod_sets
from handlers.backends import claims
from handlers.gpu.profile import parse_profile
from handlers.kube.names import ELASTIC, QUEUE
from handlers.kube.unstructured import Json, items

_NAME = "doctor-of-slicetoll"  # clear of the prefix that our policy reserves
_ELASTIC_GATE = "ElasticJobsViaWorkloadSlices"
_OTHER_NAMESPACE = "name a namespace where users submit jobs with --namespace"
_SAME_SETTINGS = "restart the server if its settings have changed, or name those it runs with in --config"


async def charge(target: Target) -> AsyncIterator[Finding]:
    """A Pod as well as a Job: only a Pod needs the RuntimeClass, or the server's right to make templates."""
    profile = parse_profile((*target.settings.allowed_profiles, "1g.5gb")[0])
    assert profile
    limits = {profile.nvidia_resource: "1"}
    for plural, probe in (("jobs", _job(limits)), ("pods", _pod(limits))):
        what = f"a {probe['kind']} with one {profile.name} slice"
        try:
            admitted = await _dry_run(target, plural, probe)
        except ApiError as error:
            if '.slicetoll.io" denied' in error.message:
                yield fault(f"{what} is refused: {error}", f"do as the refusal says, or {_SAME_SETTINGS}")
            elif '.slicetoll.io": ' in error.message:
                yield fault(
                    f"the API server gets no answer: {error}",
                    "see that the server runs and that its port is open to the API server;"
                    " if an upgrade of Kueue dropped the sidecar, run `make install` again",
                )
            else:
                raise
            return
        yield (finding := _judge(target, what, probe, admitted, profile.gb))
        if finding.remedy:
            return  # the Pod would say the same


def _judge(target: Target, what: str, probe: Json, admitted: Reply, gb: int) -> Finding:
    context = target.context
    if any(line.startswith("audit: ") for line in admitted.warnings):
        return warning(
            "the webhook answers in audit mode: it charges and refuses nothing",
            "set `mode: enforce` when its warnings hold no surprise",
        )
    if _resources(admitted) == _resources(probe):
        return fault(
            f"{what} is not charged: in namespace {target.namespace} the webhook is skipped, or its failure ignored",
            f"see that the server is registered and runs, or {_OTHER_NAMESPACE}",
        )
    if target.settings.mode == "audit":
        return fault(f"{what} is changed, though the settings say `mode: audit`", _SAME_SETTINGS)
    # What is right needs no second patch.
    again = decide(admitted, None, context, target.namespace)
    if [each.gb for each in pod_sets(admitted, context)] != [gb] or again.patch or again.refusals:
        return fault(f"{what} is changed, but not as these settings would change it", _SAME_SETTINGS)
    return ok(f"{what} is charged {gb} GB")


async def prioritized_list(target: Target) -> AsyncIterator[Finding]:
    if target.settings.backend != "dra":
        return
    probe = claims.probe(target.settings, target.namespace) | {"metadata": {"generateName": f"{_NAME}-"}}
    try:
        await _dry_run(target, "resourceclaimtemplates", probe)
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


async def elastic_gate(target: Target) -> AsyncIterator[Finding]:
    """We leave alone a Job that has the annotation already, so a scheduling gate on it can only be Kueue's."""
    wanted = target.settings.resize.auto_elastic
    probe = _job({})
    probe["metadata"]["annotations"] = {ELASTIC: "true"}
    admitted = await _dry_run(target, "jobs", probe)
    if {"name": ELASTIC} in items(admitted, "spec", "template", "spec", "schedulingGates"):
        yield ok(f"Kueue's {_ELASTIC_GATE} is on, which allows resize.autoElastic")
    elif not admitted["spec"].get("suspend"):
        yield (unchecked if wanted else warning)(
            f"Kueue does not act on Jobs in namespace {target.namespace}, so its {_ELASTIC_GATE} cannot be seen",
            f"install Kueue with its batch/job integration, or {_OTHER_NAMESPACE}",
        )
    elif wanted:
        yield fault(
            f"resize.autoElastic is on and Kueue's {_ELASTIC_GATE} is off: jobs hold quota, and their Pods never start",
            f"turn resize.autoElastic off, or set `featureGates: {{{_ELASTIC_GATE}: true}}` in Kueue's configuration",
        )
    else:
        yield ok(f"Kueue's {_ELASTIC_GATE} is off, so resize.autoElastic must stay off")


async def _dry_run(target: Target, plural: str, obj: Json) -> Reply:
    return await target.api.create(path(obj["apiVersion"], plural, target.namespace), obj, dry_run=True)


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
    metadata = {"generateName": f"{_NAME}-", "labels": {QUEUE: _NAME}}
    spec = {"restartPolicy": "Never", "containers": [container]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def _job(limits: Json) -> Json:
    pod = _pod(limits)
    return pod | {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": pod["spec"]}}}


def _resources(obj: Json) -> set[str]:
    return set(obj["spec"].get("template", obj)["spec"]["containers"][0]["resources"]["limits"])
