"""What an object asks for, and whether a GPU model has it."""

from collections import Counter
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from admission.diagnosis.family import Family
from admission.diagnosis.findings import Finding, warning
from admission.diagnosis.views import title
from admission.inventory.pods import slices_of
from admission.inventory.products import card_name, plain
from admission.output.wording import counted, listed
from handlers import Context, PodSet, is_uncharged, pod_sets
from handlers.backends import BACKENDS, claim_price
from handlers.backends.whole_claims import WHOLE
from handlers.gpu.cards import CARDS
from handlers.gpu.fallback import parse_fallbacks
from handlers.gpu.models import nearest
from handlers.gpu.profile import Profile, total_gb
from handlers.kube.names import GPU_MEMORY, NVIDIA_SLICE, RECORD
from handlers.kube.unstructured import Json, parse_object


def readable(family: Family) -> list[Json]:
    """Where to look for the request. For a kind that we cannot read, such as a CronJob, in what it has made."""
    return [family.subject, *family.workloads[:1], *family.owners[:1], *family.pods[:1]]


def asking(family: Family) -> list[PodSet]:
    """The pod sets with slices."""
    for obj in readable(family):
        if found := [each for each in pod_sets(obj, _able_to_read(obj, family.context)) if each.slices]:
            return found
    return []


def asked_for(family: Family) -> str:
    subject, sets = title(family.subject), asking(family)
    if not sets:
        return f"{subject} asks for {_other_than_slices(family)}."
    gb, compute, alike = 0, 0, Counter[str]()
    for each in sets:
        count = 1 if each.count is None else each.count
        gb += count * max(each.gb, total_gb(slices_of(each)))
        compute += count * each.compute
        alike[_described(each)] += count
    parts = (f"1 Pod with {slices}" if n == 1 else f"{n} Pods with {slices} each" for slices, n in alike.items())
    return f"{subject} asks for {listed(parts)}: {gb} GB and {counted(compute, 'compute unit')} in all."


def _other_than_slices(family: Family) -> str:
    for obj in readable(family):
        templates = kind.templates_of(obj) if (kind := family.context.kinds.of(obj)) else []
        sources = [source for each in templates for source in map(claim_price.source_of, each.claims) if source]
        if any(each.whole_gpus() for each in templates) or any(source.startswith(WHOLE) for source in sources):
            return "whole GPUs"
        if sources:
            return f"the devices of {listed(sorted({claim_price.title(source) for source in sources}))}"
    return "no GPU slices"


def missing_profile(family: Family, offers: Mapping[str, Collection[Profile]], what: str) -> Finding | None:
    """`offers` has the profiles of each thing that could serve it, and `what` is the noun for those."""
    context = family.context
    offered = {profile for each in offers.values() for profile in each if context.is_allowed(profile)}
    for pod_set in asking(family) if offered else ():
        if any(_can_have(pod_set, each) for each in offers.values()):
            continue
        wanted = slices_of(pod_set)
        lacking = [profile for profile in wanted if profile not in offered] or [*wanted]
        near = ", ".join(profile.name for profile in nearest(lacking[0], offered - {*lacking} or offered))
        # A size is answered from the whole of each listed card.
        takes_size = context.models and all(plain(card.profiles) <= offered for card in context.models.values())
        or_size = f", or with a size in {GPU_MEMORY}" if takes_size else ""
        return warning(
            f"No {what} ({listed(offers)}) has {listed(p.name for p in lacking)}, so it can never run.",
            f"delete it, and create it again with one of {near}{or_size}",
        )
    return None


def _can_have(pod_set: PodSet, offered: Collection[Profile]) -> bool:
    """By its first choices, or by a fallback."""
    fallbacks = (choice.profile for each in pod_set.fallbacks.values() for choice in parse_fallbacks(each))
    return all(profile in offered for profile in slices_of(pod_set)) or any(p in offered for p in fallbacks)


def profiles_behind(family: Family, labels: Mapping[str, str]) -> set[Profile]:
    """Of the GPU model that these labels name. Empty if nothing tells."""
    model = labels.get(family.context.settings.gpus.node_label, "")
    nodes = family.inventory.matching(labels) if family.inventory and model else ()
    known = (family.context.models.get(model), *(each.card for each in nodes), CARDS.get(card_name(model) or ""))
    return next(({*card.profiles} for card in known if card), set())


def stored_uncharged(family: Family, said: str) -> Finding | None:
    """`said` is the message of Kueue or the scheduler, which then meet a resource that the webhook takes out."""
    if not (NVIDIA_SLICE in said or GPU_MEMORY in said):
        return None
    if not any(is_uncharged(each, family.context) for each in family.lineage):
        return None
    again = "delete it, and create it again from its manifest"
    if family.context.settings.mode == "audit":
        told = "slicetoll is in audit mode, so it was stored without a charge and gets no slice."
        return warning(told, f"have an administrator set `mode: enforce`; then {again}")
    told = "It was stored without a charge, as happens in audit mode or before slicetoll is installed."
    return warning(told, f"once slicetoll enforces, {again}")


def _able_to_read(obj: Json, context: Context) -> Context:
    """Settings under which its fallbacks are read. A tenant has only the defaults, whose back end may have none."""
    kind = context.kinds.of(obj)
    for template in kind.templates_of(obj) if kind and not context.backend.has_fallbacks else ():
        record = template.read(context.settings.quota_resource).annotations.get(RECORD) or template.carried_record()
        if parse_object(record or "").get("fallbacks"):
            backend = next(name for name, each in BACKENDS.items() if each.has_fallbacks)
            return Context(replace(context.settings, backend=backend))
    return context


def _described(pod_set: PodSet) -> str:
    slices = " + ".join(name if count == 1 else f"{count} x {name}" for name, count in pod_set.slices.items())
    notes = [f"for {size}" for size in pod_set.memory.values()] + [f"or {each}" for each in pod_set.fallbacks.values()]
    return f"{slices} ({', '.join(notes)})" if notes else slices
