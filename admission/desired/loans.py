"""Let a team take back its GB though it borrows CPU or memory, or lacks an odd unit of a card's counter.

Kueue lets a job reclaim only if its queue would then be within its nominal quota of every resource. So while such a job
waits, its queue is lent the nominal quota that it lacks. That comes from what other teams leave idle, or use for cards
that they have borrowed, and goes back when the job has been admitted.
"""

from collections import Counter
from collections.abc import Collection, Mapping

from admission.desired.loads import Load
from admission.desired.shares import lift


def lend_for_reclaiming(
    quotas: Mapping[str, Counter[str]],
    loads: Mapping[str, Load],
    gb: str,
    lendable: Collection[str],
    keeping: Collection[str],
) -> None:
    """Moves the `lendable` resources between `quotas`, which are by team. Those in `keeping` lend nothing."""
    floors = {team: _needed_to_go_on(load, quotas[team], gb, lendable) for team, load in loads.items()}
    floors |= {team: Counter({name: quotas[team][name] for name in lendable}) for team in keeping}
    entitled = [
        (team, Counter({name: load.used[name] + needs[name] for name in lendable}))
        for team, load in sorted(loads.items())
        for needs in load.waiting
        if needs[gb] and all(load.used[name] + needs[name] <= quotas[team][name] for name in needs.keys() - lendable)
    ]
    totals = sum(quotas.values(), Counter[str]())
    free = Counter({name: totals[name] - sum(floor[name] for floor in floors.values()) for name in lendable})
    # Those that need no loan come first, so that none is made at their cost.
    for team, wanted in sorted(entitled, key=lambda each: bool(each[1] - quotas[each[0]])):
        if (more := wanted - floors[team]) <= free:
            floors[team] += more
            free -= more
    for name in lendable:
        parts = {team: quota[name] for team, quota in quotas.items()}
        parts = lift(parts, {team: floor[name] for team, floor in floors.items()}, totals[name])
        for team, quota in quotas.items():
            quota[name] = parts[team]


def _needed_to_go_on(load: Load, quota: Counter[str], gb: str, lendable: Collection[str]) -> Counter[str]:
    """The part of its quota that it uses for cards of its own."""
    own, used = min(quota[gb], load.used[gb]), load.used[gb]
    in_use = {name: load.used[name] * own // used if used else load.used[name] for name in lendable}
    return Counter({name: min(quota[name], max(amount, load.stranded[name])) for name, amount in in_use.items()})
