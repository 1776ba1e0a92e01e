"""What an object asks for, and whether a GPU model has it."""

from collections import Counter
from collections.abc import Mapping

from msgspec.structs import replace

from admission.output.wording import counted, listed
from admission.quota.explain.trace import Trace, Verdict
from handlers import Context, PodSet, pod_sets
from handlers.backends import BACKENDS
from handlers.gpu.cards import Card
from handlers.gpu.fallback import parse_fallbacks
from handlers.gpu.models import nearest
from handlers.gpu.profile import Profile, parse_profile, total_gb
from handlers.kube.names import GPU_MEMORY, RECORD
from handlers.kube.objects import name_of, namespace_of
from handlers.kube.unstructured import Json, parse_object


def asking(trace: Trace) -> list[PodSet]:
    """The pod sets with slices. For a kind that we cannot read, such as a CronJob, those of what it has made."""
    made: list[Json] = [*(trace.workloads or ())[:1], *trace.owners[:1], *(trace.pods or ())[:1]]
    for obj in (trace.subject, *made):
        if found := [each for each in pod_sets(obj, _able_to_read(obj, trace.context)) if each.slices]:
            return found
    return []


def asked_for(trace: Trace) -> str:
    subject, sets = trace.subject, asking(trace)
    title = f"{subject['kind']} {namespace_of(subject)}/{name_of(subject)}"
    if not sets:
        return f"{title} asks for no GPU slices."
    counts = [1 if each.count is None else each.count for each in sets]
    gb = sum(count * max(each.gb, total_gb(_slices(each))) for count, each in zip(counts, sets, strict=True))
    compute = sum(count * each.compute for count, each in zip(counts, sets, strict=True))
    alike: Counter[str] = Counter()
    for count, each in zip(counts, sets, strict=True):
        alike[_described(each)] += count
    parts = (f"{counted(count, 'Pod')} with {slices}" + " each" * (count != 1) for slices, count in alike.items())
    return f"{title} asks for {listed(parts)}: {gb} GB and {counted(compute, 'compute unit')} in all."


def missing_profile(trace: Trace, models: Mapping[str, Card], where: str) -> Verdict | None:
    """`where` completes "No GPU model ..."."""
    for pod_set in asking(trace) if models else ():
        fallbacks = {choice.profile for each in pod_set.fallbacks.values() for choice in parse_fallbacks(each)}
        wanted = _slices(pod_set)
        if any(wanted.keys() <= card.profiles.keys() or fallbacks & card.profiles.keys() for card in models.values()):
            continue
        offered = {profile for card in models.values() for profile in card.profiles}
        lacking = [profile for profile in wanted if profile not in offered] or [*wanted]
        near = ", ".join(profile.name for profile in nearest(lacking[0], offered - {*lacking}))
        return Verdict(
            [f"No GPU model {where} ({listed(models)}) has {listed(p.name for p in lacking)}, so it can never run."],
            f"delete it, and create it again with one of {near}, or with a size in {GPU_MEMORY}",
        )
    return None


def _able_to_read(obj: Json, context: Context) -> Context:
    """A tenant has only the default settings. A record with fallbacks shows that the real back end offers them."""
    kind = context.kinds.of(obj)
    for template in kind.templates_of(obj) if kind and not context.backend.has_fallbacks else ():
        record = template.read(context.settings.quota_resource).annotations.get(RECORD) or template.carried_record()
        if parse_object(record or "").get("fallbacks"):
            backend = next(name for name, each in BACKENDS.items() if each.has_fallbacks)
            return Context(replace(context.settings, backend=backend))
    return context


def _slices(pod_set: PodSet) -> dict[Profile, int]:
    return {profile: count for name, count in pod_set.slices.items() if (profile := parse_profile(name))}


def _described(pod_set: PodSet) -> str:
    slices = " + ".join(name if count == 1 else f"{count} x {name}" for name, count in pod_set.slices.items())
    notes = [f"for {size}" for size in pod_set.memory.values()] + [f"or {each}" for each in pod_set.fallbacks.values()]
    return f"{slices} ({', '.join(notes)})" if notes else slices
