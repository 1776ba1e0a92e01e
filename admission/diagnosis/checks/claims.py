"""Whether Kueue takes the Workloads whose Pods have claims, and whether the admission policies guard those."""

from collections.abc import Iterator

from admission.diagnosis.checks.kueue import queues_pods
from admission.diagnosis.checks.kueue_version import parse_version, tag_of
from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.diagnosis.remedies import nested
from admission.diagnosis.undelivered import COMPARES_CLAIMS, has_lost_claims
from admission.diagnosis.views import title
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import POLICIES, POLICY_BINDINGS, WORKLOAD_MANIFESTS
from admission.output.wording import counted
from handlers.kube.objects import is_true

_INTEGRATION, _REJECT = "KueueDRAIntegration", "KueueDRARejectWorkloadsWhenDRADisabled"
_INSTALL = "install slicetoll again; with kustomize, add the component dra"
_NAME_POLICY = "slicetoll-reserved-names"
_POLICIES = ("slicetoll-filled-claims", "slicetoll-counted-workloads", "slicetoll-completed-pods")


def claims(snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.context.backend.uses_claims:
        return
    kueue = snapshot.kueue_or_defaults
    if kueue.has_off(_INTEGRATION) and not kueue.has_off(_REJECT) and queues_pods(kueue):
        yield fault(
            f"Kueue has {_INTEGRATION} off and {_REJECT} on, so Pods and Deployments with slices wait for ever",
            kueue.remedy,
            snippet=nested(f"featureGates.{_REJECT}", False),
        )
    live = (each for each in snapshot.all(WORKLOAD_MANIFESTS) if not is_true(each, "Finished"))
    if lost := sorted(title(each) for each in live if has_lost_claims(each)):
        version = parse_version(tag_of(kueue.image))
        is_compared = version and version[:3] >= ((0, 18, 7) if version[:2] == (0, 18) else (0, 19, 3))
        yield (fault if is_compared else warning)(
            f"the claims of their jobs are missing from {counted(len(lost), 'Workload')}, and {COMPARES_CLAIMS}",
            "delete each job and create it again, after any ResourceClaimTemplate of its own",
            lost,
        )
    if missing := [name for name in _POLICIES if _lack(snapshot, name)]:
        yield warning(
            "some of slicetoll's ValidatingAdmissionPolicies are not in force, so if its registration is deleted, Pods"
            " can start without their GPU or outside their quota",
            _INSTALL,
            missing,
        )


def name_policy(snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.context.backend.uses_claims:
        return
    if not (lack := _lack(snapshot, _NAME_POLICY)):
        yield ok(f"ValidatingAdmissionPolicy {_NAME_POLICY} guards our ResourceClaimTemplates")
    else:
        effect = "users can swap a ResourceClaimTemplate that they were charged for"
        yield fault(f"ValidatingAdmissionPolicy {_NAME_POLICY} {lack}, so {effect}", _INSTALL)


def _lack(snapshot: Snapshot, policy: str) -> str:
    """Why a ValidatingAdmissionPolicy is not in force, or nothing."""
    if ("", policy) not in snapshot.items(POLICIES):
        return "does not exist"
    bindings = (each["spec"] for each in snapshot.all(POLICY_BINDINGS) if each["spec"]["policyName"] == policy)
    return "" if any("Deny" in spec["validationActions"] for spec in bindings) else "has no binding that denies"
