"""Each queue's `borrowingLimit` and `lendingLimit`: those that its annotations ask for, and those that someone wrote.

The tighter of the two holds. The queue's record tells them apart, so that someone's limit comes back when the
annotation goes, or when the quota again has room for it.
"""

from collections import Counter
from collections.abc import Iterable, Mapping

from admission.desired.quotas import Team
from admission.desired.shares import divide
from admission.inventory.queues import Groups, StoredQueue
from admission.inventory.records import Limit
from admission.inventory.terms import Terms
from handlers.gpu.compute import COMPUTE
from handlers.gpu.profile import Profile

BORROWING, LENDING = "borrowingLimit", "lendingLimit"

Limits = dict[tuple[str, str, str], int]
"""By flavor, resource and field."""


def apply_caps(
    flavor: str, profiles: Iterable[Profile], teams: Mapping[str, Team], quotas: Mapping[str, Counter[str]]
) -> None:
    """Put the teams' caps into their `quotas` in a flavor that has these `profiles`."""
    units, offered = sum(quota[COMPUTE] for quota in quotas.values()), set(profiles)
    for profile in {profile for team in teams.values() for profile in team.terms.caps}:
        resource, spare = profile.nvidia_resource, 0
        caps = {name: team.terms.caps[profile] for name, team in teams.items() if profile in team.terms.caps}
        for name, cap in caps.items():
            quota = quotas[name]
            if profile not in offered:
                quota[resource] = -(-units // profile.compute)  # as a fallback, it must not keep a job off
                continue
            had = quota.get(resource, cap)  # absent unless every team counts it
            quota[resource] = min(cap, had)
            spare += had - quota[resource]
        uncapped = {name: team.terms.of(flavor).share for name, team in teams.items() if name not in caps}
        for name, part in (+divide(spare, uncapped)).items():
            quotas[name][resource] += part


def asked_for(terms: Terms, flavor: str, quota: Counter[str], profiles: Iterable[Profile], gb: str) -> Limits:
    """The limits that a team's annotations ask for in one flavor, given its nominal quota there."""
    _, _, most, lend = terms.of(flavor)
    limits: Limits = {}
    if most is not None:
        limits[flavor, gb, BORROWING] = max(0, most - quota[gb])
    if lend is not None and lend < quota[gb]:
        for name in +quota:  # GB that are kept back are of no use without their compute and CPUs
            limits[flavor, name, LENDING] = quota[name] - quota[name] * (quota[gb] - lend) // quota[gb]
    for profile in terms.caps.keys() & set(profiles):
        resource = profile.nvidia_resource
        limits[flavor, resource, BORROWING] = max(0, terms.caps[profile] - quota[resource])
    return limits


def limits_in(groups: Groups) -> Limits:
    return {
        (flavor, name, field): amount
        for group in groups
        for flavor, quotas in group
        for name, quota in quotas.items()
        for field, amount in ((BORROWING, quota.borrowing_limit), (LENDING, quota.lending_limit))
        if amount is not None
    }


def given_limits(queue: StoredQueue, terms: Terms, gb: str) -> Limits:
    """The limits that someone else has written, whether or not they are in the queue now."""
    stored, quotas = limits_in(queue.groups), queue.quotas
    if queue.record:
        ours, given = from_record(queue.record.limits), from_record(queue.record.given_limits)
    else:
        ours, given = {}, {}
        for flavor in quotas:
            ours |= asked_for(terms, flavor, queue.nominal(flavor), terms.caps, gb)
    taken_out = {key for key in ours.keys() - stored.keys() if key[1] in quotas.get(key[0], ())}
    edited = {key: amount for key, amount in stored.items() if amount != ours.get(key)}
    return {key: amount for key, amount in given.items() if key not in taken_out} | edited


def in_force(asked: Limits, given: Limits, quotas: Mapping[str, Counter[str]]) -> Limits:
    """`quotas` are by flavor. Kueue refuses a `lendingLimit` above the nominal quota."""
    limits = asked | {key: min(amount, asked.get(key, amount)) for key, amount in given.items() if key[0] in quotas}
    return {
        (flavor, name, field): min(amount, quotas[flavor][name]) if field == LENDING else amount
        for (flavor, name, field), amount in limits.items()
    }


def from_record(limits: Iterable[Limit]) -> Limits:
    return {(each.flavor, each.resource, each.field): each.amount for each in limits}


def for_record(limits: Limits) -> tuple[Limit, ...]:
    return tuple(sorted(Limit(*key, amount) for key, amount in limits.items()))
