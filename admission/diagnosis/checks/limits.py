"""LimitRanges and ResourceQuotas that name what slicetoll takes out of Pods. Both judge a Pod after the webhook."""

from collections.abc import Callable, Iterator

from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.diagnosis.remedies import cap
from admission.diagnosis.views import title, unreviewed
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import LIMIT_RANGES, RESOURCE_QUOTAS, Manifests
from admission.output.wording import listed
from handlers.gpu.cards import GIB
from handlers.gpu.profile import Profile, is_slice, parse_profile
from handlers.kube.names import GPU_MEMORY, NVIDIA_SLICE
from handlers.kube.objects import namespace_of
from handlers.kube.quantity import parse_quantity
from handlers.kube.unstructured import Json, items, mapping


def limit_ranges(snapshot: Snapshot) -> list[Finding]:
    return _judged(snapshot, LIMIT_RANGES, _limit_range)


def resource_quotas(snapshot: Snapshot) -> list[Finding]:
    return _judged(snapshot, RESOURCE_QUOTAS, _resource_quota)


def _judged(snapshot: Snapshot, kind: Manifests, judge: Callable[[Snapshot, Json], Iterator[Finding]]) -> list[Finding]:
    reviewed = (obj for obj in snapshot.all(kind) if namespace_of(obj) not in unreviewed(snapshot))
    findings = [each.about(f"namespace/{namespace_of(obj)}") for obj in reviewed for each in judge(snapshot, obj)]
    return findings or [ok(f"no {kind.kind} is at odds with slicetoll")]


def _limit_range(snapshot: Snapshot, limit_range: Json) -> Iterator[Finding]:
    for limit in items(limit_range, "spec", "limits"):
        yield from _on_slices(snapshot, title(limit_range), limit)
        yield from _on_the_charge(snapshot, title(limit_range), limit)


def _on_slices(snapshot: Snapshot, name: str, limit: Json) -> Iterator[Finding]:
    def asked(*sections: str) -> dict[str, object]:
        amounts = {key: amount for section in sections for key, amount in mapping(limit, section).items()}
        return {key: amount for key, amount in amounts.items() if is_slice(key) or key == GPU_MEMORY}

    backend, quota = snapshot.context.backend, snapshot.settings.quota_resource
    bounded, defaults = asked("min", "max"), asked("defaultRequest", "default")
    effects = []
    if given := sorted(key for key, amount in defaults.items() if parse_quantity(amount)):
        effects.append(f"its default gives {listed(given)} to containers that ask for none, behind Kueue's back")
    # A bound refuses a container that lacks the key, so all depends on whether a default of 0 stays on the Pod.
    keeps_zeros = not backend.reads_zero_as_one(snapshot.settings.das.scheduler_name)
    refusing = {key for key in bounded if key not in defaults or (key != GPU_MEMORY and not keeps_zeros)}
    refusing |= {key for key, amount in asked("min").items() if parse_quantity(amount)}
    if refusing:
        effects.append(f"its bound on {listed(sorted(refusing))} refuses Pods with slices, which do not keep that key")
    if idle := sorted(asked("max").keys() - refusing):
        effects.append(f"its max on {listed(idle)} caps nothing, since Pods do not keep that request")
    if not effects:
        return
    summary, remove = f"{name} does not work as written", f"take {listed(sorted(bounded | defaults), 10)} out of it"
    most = max((_gb(key, amount) for key, amount in asked("max").items()), default=0)
    if not most or backend.uses_claims:  # there, a max in GB would not hold Pods and Deployments
        forbid = "; to forbid a profile, leave it out of the setting allowedProfiles" if asked("max") else ""
        yield fault(summary, remove + forbid, effects)
        return
    limits = [{"type": "Container", "max": {quota: most}, "default": {quota: 0}}]
    if limit.get("type") == "Pod":
        limits = [{"type": "Pod", "max": {quota: most}}, {"type": "Container", "default": {quota: 0}}]
    yield fault(summary, f"{remove}, and cap GB in its place:", effects, {"spec": {"limits": limits}})


def _gb(resource: str, amount: object) -> int:
    count = parse_quantity(amount) or 0
    if resource == GPU_MEMORY:
        return int(-(-count // GIB))
    return int(profile.gb * count) if (profile := _profile(resource)) else 0


def _profile(resource: str) -> Profile | None:
    return parse_profile(resource.removeprefix(NVIDIA_SLICE).rpartition("/")[2])


def _on_the_charge(snapshot: Snapshot, name: str, limit: Json) -> Iterator[Finding]:
    quota = snapshot.settings.quota_resource
    if any(parse_quantity(mapping(limit, section).get(quota)) for section in ("default", "defaultRequest", "min")):
        yield fault(
            f"{name} charges {quota} to containers that get no slice",
            "drop any min on it, and set its default to 0, since a max alone becomes the default:",
            snippet={"default": {quota: 0}, "defaultRequest": {quota: 0}},
        )
    elif quota in mapping(limit, "max") and snapshot.context.backend.uses_claims:
        yield warning(
            f"{name} caps {quota} only where Kueue admits a template: Pods and Deployments hold claims instead",
            f"take {quota} out of it, and leave the profiles that are too large out of the setting allowedProfiles",
        )


def _resource_quota(snapshot: Snapshot, resource_quota: Json) -> Iterator[Finding]:
    backend, quota = snapshot.context.backend, snapshot.settings.quota_resource
    hard = mapping(resource_quota, "spec", "hard")
    caps = {key.removeprefix("requests."): amount for key, amount in hard.items() if key.startswith("requests.")}

    def is_taken_out(name: str) -> bool:
        if is_slice(name):
            return not (backend.device_prefix and name.startswith(backend.device_prefix))
        return name == GPU_MEMORY or (name == quota and backend.uses_claims)

    def replacement(name: str) -> tuple[str, object]:
        if not (profile := _profile(name)):
            return quota, _gb(name, caps[name]) if name == GPU_MEMORY else caps[name]
        return profile.das_resource if backend.device_prefix else profile.nvidia_resource, caps[name]

    idle = [name for name in sorted(caps) if is_taken_out(name)]
    if not backend.uses_claims:  # one that has been given its replacement may keep the old key
        idle = [name for name in idle if replacement(name)[0] not in caps]
    if not idle:
        return
    summary = f"{title(resource_quota)} stops nothing with its cap on {listed(idle)}, which Pods do not keep"
    instead = dict(map(replacement, idle))
    if backend.uses_claims:
        namespace = namespace_of(resource_quota)
        queues = (q for q in snapshot.gpu_queues if any(its == namespace for its, _ in q.local_queues))
        remedy, snippet = cap(queues, instead)
        yield fault(summary, f"take that out, and {remedy}", snippet=snippet)
    else:
        hard = {f"requests.{name}": amount for name, amount in instead.items()}
        yield fault(summary, "put this cap in its place:", snippet={"spec": {"hard": hard}})
