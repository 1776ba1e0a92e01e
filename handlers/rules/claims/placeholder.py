"""Have the placeholders made that an object names, and fill the ResourceClaims that come of them."""

from handlers.backends.claim_price import spec_of, title
from handlers.backends.claims import templates_by_claim
from handlers.backends.placeholders import CLAIM_LABEL, PLACEHOLDER, placeholder, placeholders_in, stands_for
from handlers.core.refusal import Reason, Refused, settings_changed
from handlers.core.review.owners import is_same, read_owner
from handlers.core.review.review import Review
from handlers.kube.unstructured import Json, items, mapping, text

_POD_CLAIM = "resource.kubernetes.io/pod-claim-name"


def require(review: Review) -> None:
    """Have the placeholders made that a new Pod or Workload names. On a worker cluster the Workload comes first."""
    for template in review.templates if review.old is None else ():
        for name in placeholders_in(template.pod_spec):
            review.require(placeholder(name, review.request.namespace))


def refuse(review: Review) -> None:
    """On another back end nothing would fill a new Pod's claim, and it would start with no GPU."""
    if review.old is None and placeholders_in(mapping(review.object, "spec")):
        raise settings_changed(
            "spec.resourceClaims", "for the DRA back end", f"backend is now {review.settings.backend}"
        )


def fill(review: Review) -> None:
    """Fill in a placeholder's new claim. A refusal shows as an Event on the Pod, and Kubernetes tries again."""
    if (
        review.old is not None
        or CLAIM_LABEL not in review.labels
        or items(review.object, "spec", "devices", "requests")
    ):
        return
    template = _template(review)
    review.root.set(("spec",), mapping(template, "spec"))
    for section in ("labels", "annotations"):
        present = mapping(review.object, "metadata", section)
        review.root.update(("metadata", section), mapping(template, "metadata", section) | present)


def _template(review: Review) -> Json:
    """The template to fill the claim from. The Pod names it, since anyone can put our label on a claim."""
    reference = review.owner
    found = read_owner(review, reference)
    pod = mapping(found[1], "spec") if found and is_same(found[1], reference) else {}
    name = templates_by_claim(pod).get(text(review.annotations, _POD_CLAIM), "")
    if review.facts is None or not name.startswith(PLACEHOLDER):
        path = review.root.path("metadata", "labels", CLAIM_LABEL)
        cause = "marks a claim that slicetoll fills, but no Pod that names a placeholder is known to own it"
        raise Refused(Reason.CLAIM_TEMPLATE, path, cause, "leave that label out of your own claims and templates")
    if (template := spec_of(review, stands_for(name))) is None:
        cause = f"{title(stands_for(name))} does not exist"
        raise Refused(Reason.CLAIM_TEMPLATE, "spec", cause, "create it, or create the Pod again")
    return template
