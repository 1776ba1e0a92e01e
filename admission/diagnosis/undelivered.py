"""Pods that were charged for slices and can never have them, since the webhook was not called when it was needed."""

from collections.abc import Iterable

from admission.inventory.holdings import Claim
from handlers import Context, pod_sets
from handlers.backends.claims import PREFIX, templates_by_claim
from handlers.backends.placeholders import PLACEHOLDER, placeholders_in
from handlers.kube.names import DAS_SLICE, HIDDEN_CLAIMS, RECORD, RESERVATION
from handlers.kube.objects import uid_of
from handlers.kube.unstructured import Json, items, mapping, parse_object, text

REMEDY = "once slicetoll is registered, delete the Pod; its controller makes another, and a plain Pod you create again"
COMPARES_CLAIMS = "Kueue from 0.18.7, 0.19.3 and 0.20 keeps deleting a Workload whose claims are not its job's"


def has_lost_claims(workload: Json) -> bool:
    """Whether the webhook has taken claims out of it, as it must where no placeholder stands for them."""
    noted = parse_object(text(workload, "metadata", "annotations", RESERVATION))
    pod_sets = (each for each in items(workload, "spec", "podSets") if noted.get(each["name"]))
    shown = (each for each in pod_sets if HIDDEN_CLAIMS not in mapping(each, "template", "metadata", "annotations"))
    return any(not placeholders_in(mapping(each, "template", "spec")) for each in shown)


def empty_claims(claims: Iterable[Claim]) -> set[tuple[str, str]]:
    """The UID of the Pod and the name of each claim that the scheduler has reserved with no device in it."""
    return {(uid, claim.name) for claim in claims if not claim.devices for uid in claim.consumers}


def why_no_gpu(pod: Json, empty: set[tuple[str, str]], context: Context) -> str:
    """The cause, or nothing. It holds on either back end, since a tenant's commands do not know which is installed."""
    templates = templates_by_claim(mapping(pod, "spec"))
    for status in items(pod, "status", "resourceClaimStatuses"):
        name = text(status, "resourceClaimName")
        if templates.get(text(status, "name"), "").startswith(PLACEHOLDER) and (uid_of(pod), name) in empty:
            return f"its ResourceClaim {name} is empty, since the webhook was not called to fill it"
    if not any(name.startswith(PREFIX) for name in templates.values()) and _has_only_the_charge(pod, context):
        return "it has the charge but no devices, since the webhook was not called when it was created"
    return ""


def _has_only_the_charge(pod: Json, context: Context) -> bool:
    kind, settings = context.kinds.of(pod), context.settings
    if not kind:
        return False
    for template in kind.templates_of(pod):
        names = {name for limits, _ in template.read(settings.quota_resource).resources for name in limits}
        is_ours = RECORD in template.annotations or template.carried_record() is not None
        if is_ours and not any(name.startswith(DAS_SLICE) for name in names):
            return any(template.holds(settings.quota_resource).values()) and _asks_for_slices(pod, context)
    return False


def _asks_for_slices(pod: Json, context: Context) -> bool:
    return any(each.slices for each in pod_sets(pod, context))
