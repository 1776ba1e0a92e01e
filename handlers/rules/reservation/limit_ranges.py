"""Kueue gives a container a LimitRange's default request before it takes a limit for a missing request.

A SparkApplication's `gpu` is only a limit, so a default of 0 would make it free. Kueue compares the Workload's
containers with the job's, so the difference goes in the overhead.
"""

from handlers.core.facts import LIMIT_RANGE, every
from handlers.core.review.review import Review
from handlers.core.template.arithmetic import held_gb, peak
from handlers.core.template.template import Template
from handlers.kube.quantity import parse_whole


def with_hidden_gb(review: Review, pod_set: Template, amounts: dict[str, int]) -> dict[str, int]:
    """`amounts`, and the part of the charge that Kueue will not see in the containers."""
    quota = review.settings.quota_resource
    limited = [each for each in pod_set.containers if quota not in each.section("requests")]
    if not limited or not any(parse_whole(each.section("limits").get(quota)) for each in limited):
        return amounts
    ranges = every(review.facts, LIMIT_RANGE, review.request.namespace).values()
    if not (defaults := [parse_whole(each[quota]) or 0 for each in ranges if quota in each]):
        return amounts
    default = min(defaults)  # Kueue takes any one of them
    seen = {each.name: parse_whole(each.section("requests").get(quota, default)) or 0 for each in pod_set.containers}
    hidden = held_gb(pod_set, quota) - peak(pod_set.containers, seen)
    return amounts | {quota: amounts.get(quota, 0) + hidden} if hidden > 0 else amounts
