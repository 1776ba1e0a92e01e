"""Pods that were charged for slices and can never have them, since the webhook was not called when it was needed."""

from collections.abc import Mapping

from admission.inventory.holdings import Claim
from admission.inventory.pods import asked_by
from admission.inventory.snapshot import Key
from handlers import Context
from handlers.backends.claims import PREFIX, templates_by_claim
from handlers.backends.placeholders import PLACEHOLDER, placeholders_in
from handlers.kube.names import DAS_SLICE, HIDDEN_CLAIMS, RECORD, RESERVATION
from handlers.kube.objects import namespace_of, uid_of
from handlers.kube.unstructured import Json, items, mapping, parse_object, text

REMEDY = "once slicetoll is registered, delete the Pod; its controller makes another, and a plain Pod you create again"
COMPARES_CLAIMS = "Kueue from 0.18.7, 0.19.3 and 0.20 keeps deleting a Workload whose claims are not its job's"


def has_lost_claims(workload: Json) -> bool:
    """Whether the webhook has taken claims out of it, as it must where no placeholder stands for them."""
    noted = parse_object(text(workload, "metadata", "annotations", RESERVATION))
    pod_sets = (each for each in items(workload, "spec", "podSets") if noted.get(each["name"]))
    shown = (each for each in pod_sets if HIDDEN_CLAIMS not in mapping(each, "template", "metadata", "annotations"))
    return any(not placeholders_in(mapping(each, "template", "spec")) for each in shown)


def why_no_gpu(pod: Json, claims: Mapping[Key, Claim], context: Context) -> str:
    """The cause, or nothing. It holds on either back end, since a tenant's commands do not know which is installed."""
    templates = templates_by_claim(mapping(pod, "spec"))
    for status in items(pod, "status", "resourceClaimStatuses"):
        claim = claims.get((namespace_of(pod), text(status, "resourceClaimName")))
        is_from_placeholder = templates.get(text(status, "name"), "").startswith(PLACEHOLDER)
        if claim and is_from_placeholder and uid_of(pod) in claim.consumers and not claim.devices:
            return f"its ResourceClaim {claim.name} is empty, since the webhook was not called to fill it"
    if not any(name.startswith(PREFIX) for name in templates.values()) and _has_only_the_charge(pod, context):
        return "it has the charge but no devices, since the webhook was not called when it was created"
    return ""


def _has_only_the_charge(pod: Json, context: Context) -> bool:
    kind, quota = context.kinds.of(pod), context.settings.quota_resource
    for template in kind.templates_of(pod) if kind else ():
        names = {name for limits, _ in template.read(quota).resources for name in limits}
        is_ours = RECORD in template.annotations or template.carried_record() is not None
        if is_ours and not any(name.startswith(DAS_SLICE) for name in names):
            return any(template.holds(quota).values()) and bool(asked_by(pod, context))
    return False
