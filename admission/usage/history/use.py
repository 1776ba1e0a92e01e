"""GB-hours by team and model, from Kueue's own metrics. A team is a ClusterQueue here, and a model a flavor."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from itertools import groupby

from msgspec import Struct

from admission.usage.history.period import Period
from admission.usage.history.prometheus import Series, label_value


class Use(Struct, rename="camel"):
    team: str
    model: str
    gb_hours: float
    borrowed_gb_hours: float
    card_hours: float | None
    """None where the flavor's card is not known, as when the flavor has gone."""


class Gap(Struct):
    """A time for which Prometheus has nothing of Kueue's. No total includes it."""

    start: datetime
    end: datetime


def metric(name: str, resource: str) -> str:
    """Of Kueue's leader. During a change of leader two may report, and that must not count twice."""
    labels = f'replica_role!="follower", resource={label_value(resource)}'
    return f"max by (cluster_queue, flavor) (kueue_cluster_queue_{name}{{{labels}}})"


def queries(period: Period, resource: str) -> tuple[str, str]:
    """For what was held, and what was borrowed."""
    held, quota = metric("resource_reservation", resource), metric("nominal_quota", resource)
    return period.over_time("sum", held), period.over_time("sum", f"clamp_min({held} - {quota}, 0)")


def uses(period: Period, held: Series, borrowed: Series, card_gb: Mapping[str, int]) -> Iterator[Use]:
    """`card_gb` is by flavor. One that a team never used has no row."""

    def by_team(series: Series) -> dict[tuple[str, str], float]:
        return {(each.get("cluster_queue", ""), each.get("flavor", "")): period.hours(total) for each, total in series}

    over = by_team(borrowed)
    for (team, flavor), hours in sorted(by_team(held).items()):
        if hours:
            cards = round(hours / card_gb[flavor], 1) if flavor in card_gb else None
            yield Use(team, flavor, round(hours, 1), round(over.get((team, flavor), 0), 1), cards)


def gaps(period: Period, with_data: set[int]) -> Iterator[Gap]:
    first = round(period.start.timestamp()) + period.step
    for has_data, run in groupby(range(first, first + period.steps * period.step, period.step), with_data.__contains__):
        if not has_data:
            times = list(run)
            yield Gap(datetime.fromtimestamp(times[0] - period.step, UTC), datetime.fromtimestamp(times[-1], UTC))
