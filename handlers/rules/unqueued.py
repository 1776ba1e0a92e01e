"""`unqueued`: warn of, or refuse, GPUs that are asked for outside any queue.

Under `auto` a new workload is refused when it is submitted. So one that exists, and asks for GPUs, was stored before
the rule began, and keeps getting its Pods. No clock or record is needed to tell, but in two cases:

- A workload that names a claim which does not exist yet cannot be judged. It is marked, and its Pods are judged.
- An owner of a kind that we never review cannot be read. It counts as stored if it has another Pod with GPUs.
"""

from typing import Any

from handlers.backends.claim_price import claimed_by, names_own_claims, source_of, title
from handlers.core.facts import CLUSTER_POLICY, CLUSTER_QUEUE, LOCAL_QUEUE, WORKLOAD, Source, every
from handlers.core.refusal import Reason, Refused
from handlers.core.request.holding import holds_slices
from handlers.core.request.models import reachable_models
from handlers.core.review import whole_gpus
from handlers.core.review.owners import REPLICA_SET, ancestors, queued_ancestors, read_owner
from handlers.core.review.review import Review
from handlers.core.template.template import Template
from handlers.gpu.whole import DEVICE
from handlers.kinds.builtin import POD
from handlers.kinds.spark import SPARK_APPLICATION
from handlers.kube.names import DEFAULT_QUEUE, KUEUE, POD_SET, QUEUE, RECORD, UNJUDGED
from handlers.kube.objects import controller_of, queue_of
from handlers.kube.quantity import by_value
from handlers.kube.unstructured import Json, mapping, text

_MOST_QUEUES_NAMED = 3


def _owner_if_outside_queue(pod: Json) -> str:
    """The UID of a Pod's controller, if the Pod has no queue and names a claim or a resource of GPUs."""
    names = (name for each in POD.templates_of(pod) for container in each.containers for name in container.amounts())
    has_gpus = mapping(pod, "spec").get("resourceClaims") or any("gpu" in name or "mig" in name for name in names)
    return text(controller_of(pod), "uid") if has_gpus and not queue_of(pod) else ""


_OWNERS_OF_PODS = Source("Pod", "", ("v1",), "pods", True, _owner_if_outside_queue)


def apply(review: Review) -> None:
    policy, is_pod = review.settings.unqueued, review.kind.stage == "pod"
    if policy == "allow" or (is_pod and review.old) or _is_queued(review):
        return
    if policy == "warn" and review.owner:
        return  # only the controller would hear, and its user has been told already
    if policy == "auto" and (review.facts is None or _is_controllers_copy(review)):
        return
    if review.old and UNJUDGED in mapping(review.old, "metadata", "annotations"):
        review.root.update(("metadata", "annotations"), {UNJUDGED: "true"})
    new = [t for t, before in review.pairs if not _names_queue(review, t) and _is_new(review, t, before)]
    has_slices = any(holds_slices(template, review.context) for template in new)
    takes_card = has_slices or any(_takes_card(review, template) for template in new)
    missing = [] if takes_card else [source for template in new for source in _missing_claims(review, template)]
    if not (takes_card or missing) or (policy == "auto" and not _are_cards_shared_out(review)):
        return
    if _has_queued_parent(review) or _is_nvidias_validator(review):
        return
    # `deny` has always refused the Pods of a stored workload with slices, but did not see the other forms.
    if (policy == "auto" or not has_slices) and _has_stored_parent(review):
        return
    if missing:
        _put_off(review, missing[0])
        return
    cause = f"this {review.kind.name} asks for GPUs outside any queue, where no quota counts them"
    if policy != "warn":
        raise Refused(Reason.UNQUEUED, review.root.path("metadata", "labels", QUEUE), cause, _remedy(review))
    review.warn(f"{cause}; {_remedy(review)}")


def _put_off(review: Review, source: str) -> None:
    """Helm creates a chart's templates after its workloads, and a controller tries a refused Pod again."""
    if review.settings.unqueued == "warn":
        return
    if review.kind.stage == "pod":
        cause = f"{title(source)} does not exist, so nothing tells whether this Pod takes a GPU outside any queue"
        raise Refused(Reason.UNQUEUED, "spec.resourceClaims", cause, "create that first")
    review.root.update(("metadata", "annotations"), {UNJUDGED: "true"})
    review.warn(f"{title(source)} does not exist; if it is to ask for GPUs, {_remedy(review)}, or no Pod will be made")


def _remedy(review: Review) -> str:
    namespace = review.request.namespace
    if not review.in_scope:
        return f"use a namespace that Kueue manages, which {namespace} is not"
    where = " to its template" if review.kind.stage == "unqueued" else ""
    sharing = {name for (_, name), each in every(review.facts, CLUSTER_QUEUE).items() if _has_gb(review, each.covered)}
    queues = every(review.facts, LOCAL_QUEUE).items()
    if names := sorted(name for (home, name), target in queues if home == namespace and target in sharing):
        return f"add the label {QUEUE}: {' or '.join(names[:_MOST_QUEUES_NAMED])}{where}"
    remedy = f"add the label {QUEUE} with the name of a LocalQueue{where}"
    return f"{remedy}, once an administrator has given namespace {namespace} one with GPUs" if sharing else remedy


def _has_gb(review: Review, covered: frozenset[str]) -> bool:
    return review.settings.quota_resource in covered


def _are_cards_shared_out(review: Review) -> bool:
    return any(_has_gb(review, queue.covered) for queue in every(review.facts, CLUSTER_QUEUE).values())


# What is asked for.


def _takes_card(review: Review, template: Template) -> bool:
    """Whether it could get a card that can be cut, or a slice of one, other than by asking us for a slice."""
    forms = set(whole_gpus.forms_for(review, template)) if template.whole_gpus() else set()
    for claim in _claims(review, template):
        claimed = claimed_by(review, source_of(claim))
        for devices in (each for request in claimed.requests for each in request) if claimed else ():
            if devices.number != 0 and not devices.may_be_whole:
                return True
            if devices.number != 0:
                forms.add(DEVICE)
    if not forms or not review.settings.gpus.charge_whole:
        return False
    models = reachable_models(template, review.context)
    if not whole_gpus.all_gpu_nodes(review):
        return review.facts is not None and any(map(review.context.whole_card, models))
    groups = (each for each in whole_gpus.reachable(review, template) if each.cuttable and each.model in models)
    return any(not forms.isdisjoint(each.whole) for each in groups)


def _claims(review: Review, template: Template) -> list[Json]:
    return [each for each in template.claims if source_of(each)] if review.backend.uses_claims else []


def _missing_claims(review: Review, template: Template) -> list[str]:
    sources = map(source_of, _claims(review, template)) if review.facts is not None else ()
    return [source for source in sources if claimed_by(review, source) is None]


def _is_new(review: Review, template: Template, before: Template | None) -> bool:
    """A workload that was outside any queue before can still be scaled, labelled and applied again."""

    def request(each: Template) -> object:
        found = each.read(review.settings.quota_resource)
        resources = [
            (by_value(limits), by_value(requests)) for limits, requests in found.resources if limits or requests
        ]
        return resources, [*each.whole_gpus().values()], found.annotations, each.claims, bool(each.queue)

    return (
        before is None
        or (review.was_managed and review.kind.stage != "unqueued")
        or request(template) != request(before)
        or (_takes_card(review, template) and not _takes_card(review, before))  # by another node selector
    )


# Who may.


def _is_queued(review: Review) -> bool:
    if review.kind.stage != "unqueued":
        return review.managed
    # Kueue has no webhook for this kind, and will label only what it makes.
    if not review.in_scope:
        return False
    if review.settings.manage_jobs_without_queue_name:
        return True
    return review.fact(LOCAL_QUEUE, DEFAULT_QUEUE) is not None


def _names_queue(review: Review, template: Template) -> bool:
    """Kueue queues each Pod by itself if the label is on the template."""
    return review.in_scope and bool(template.queue)


def _is_controllers_copy(review: Review) -> bool:
    """Whether a cluster's controller is making this Pod from a template that we have judged, so that no owner is read.

    Every Pod of a queued job comes this way. A tenant can write the marks, but not send them as such a controller.
    """
    owner, user = review.context.kinds.of(review.owner), review.request.user
    if review.kind.stage != "pod" or owner is None or owner.stage != "template" or owner is SPARK_APPLICATION:
        return False
    is_foreign_account = user.startswith("system:serviceaccount:") and user.split(":")[2] != review.request.namespace
    if not is_foreign_account and user != "system:kube-controller-manager":
        return False
    has_marks = POD_SET in review.labels or any(RECORD in pod.annotations for pod in review.templates)
    return has_marks and not names_own_claims(review.templates)  # those may not have existed when it was judged


def _has_queued_parent(review: Review) -> bool:
    if review.facts is None:  # with no cluster to ask, Kueue's marks are taken at their word
        return review.in_scope and (review.is_counted_from_template or review.is_child)
    if review.kind.stage == "pod" and text(review.owner, "kind") == "Pod" and not _is_executor(review):
        return False  # such as the executors that a queued Job's own Pod starts
    return any(queued_ancestors(review)) or _is_in_admitted_workload(review)


def _is_in_admitted_workload(review: Review) -> bool:
    """For a kind that Kueue manages and we do not know. Kueue names the Workload on the templates that it admits."""
    name = next(filter(None, (text(each.annotations, f"{KUEUE}workload") for each in review.templates)), "")
    workload = review.fact(WORKLOAD, name) if name else None
    return bool(workload and workload.flavors and text(_unknown_owner(review), "uid") in workload.owners)


def _unknown_owner(review: Review) -> Any:
    """The reference at which the chain of owners can be followed no further, if any."""
    top = [review.object, *(owner for _, owner in ancestors(review))][-1]
    return controller_of(top)


def _has_stored_parent(review: Review) -> bool:
    chain = [*ancestors(review)]
    if any(UNJUDGED in mapping(owner, "metadata", "annotations") for _, owner in chain):
        return False
    # A ReplicaSet is never reviewed, but speaks for its Deployment's earlier template during a rollout.
    while chain and chain[-1][0] in (REPLICA_SET, POD):
        chain.pop()
    templates = (each for kind, owner in chain if not review.manages(owner) for each in kind.templates_of(owner))
    if not any(review.manages(owner) for _, owner in chain) and any(
        not _names_queue(review, each) and (holds_slices(each, review.context) or _takes_card(review, each))
        for each in templates
    ):
        return True
    uid = text(review.owner, "uid") if review.kind.stage == "pod" else ""
    return bool(uid) and uid in every(review.facts, _OWNERS_OF_PODS, review.request.namespace).values()


def _is_nvidias_validator(review: Review) -> bool:
    """The GPU Operator proves each Node with a Pod that takes a GPU. Its ClusterPolicy says where it is installed."""
    if (text(review.owner, "apiVersion"), text(review.owner, "kind")) != ("nvidia.com/v1", "ClusterPolicy"):
        return False
    return review.fact(CLUSTER_POLICY, text(review.owner, "name")) == review.request.namespace


def _is_executor(review: Review) -> bool:
    """Whether a Pod's Pod is in a pod set: that of a SparkApplication's executors, or one of an in-house kind."""
    driver = read_owner(review, review.owner) if review.is_counted_from_template else None
    kind = review.context.kinds.of(controller_of(driver[1])) if driver else None
    if kind is None:
        return False
    in_house = {(each.api_version, each.kind) for each in review.settings.kinds}
    return kind is SPARK_APPLICATION or (kind.api_version, kind.name) in in_house
