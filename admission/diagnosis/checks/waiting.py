"""Pods that Kueue has admitted, and that have long found no Node."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta

from admission.cluster.reader import PODS
from admission.desired.node_summaries import node_summary
from admission.diagnosis.findings import Finding, fault, warning
from admission.diagnosis.snapshot import title
from admission.diagnosis.target import Target, is_live
from admission.inventory.holdings import holding, is_admitted
from admission.inventory.nodes import changed_at
from admission.inventory.placement import Obstacle, is_unschedulable, obstacle, scheduler_says
from admission.output.wording import counted
from handlers.kube.objects import condition
from handlers.kube.unstructured import mapping

_MINUTES = 5


def waiting(target: Target) -> Iterator[Finding]:
    pods, since = [pod for pod in target.snapshot.list(PODS) if is_live(pod)], target.now - timedelta(minutes=_MINUTES)
    stuck = [pod for pod in pods if is_admitted(pod) and is_unschedulable(pod)]
    if not (stuck := [pod for pod in stuck if changed_at(condition(pod, "PodScheduled")) <= since]):
        return
    outsiders = [
        holding(pod, target.allocated, target.context) for pod in pods if "spec" in pod and not is_admitted(pod)
    ]
    by_cause: dict[Obstacle | None, list[str]] = defaultdict(list)
    summaries: dict[str, str] = {}
    for pod in stuck:
        if (key := str(selector := mapping(pod, "spec", "nodeSelector"))) not in summaries:
            summaries[key] = node_summary(target.inventory, selector, target.settings.quota_resource)
        found = obstacle(pod, target.inventory, summaries[key], outsiders, target.context)
        by_cause[found].append(f"{title(pod)}: {scheduler_says(pod)}")
    for found, details in by_cause.items():
        summary = f"for over {_MINUTES} minutes, no Node has taken {counted(len(details), 'admitted Pod')}"
        if found:
            yield fault(f"{summary}: {found.cause}", found.remedy, sorted(details))
        else:
            remedy = (
                "the free room may be scattered over the cards; `slicetoll explain pod/NAME` names who is in the way"
            )
            yield warning(summary, remedy, sorted(details))
