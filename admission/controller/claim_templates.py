"""Bring back the ResourceClaimTemplates of ours that are deleted while a Pod or a Workload names them.

The webhook makes them when a Pod is created, but they are read long after: the placeholder by Kueue whenever it queues
the Workload, and both when the Pod's claim is made. Kueue and Kubernetes keep trying, so it is enough that they exist.
A placeholder follows from its name, and the template behind it from the Pod's record.
"""

from collections.abc import Iterator
from contextlib import suppress

from admission.cluster.reflector import Key
from admission.controller.reconciler import Pass, Ref, Report
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import PODS, WORKLOADS
from handlers import Settings
from handlers.backends.claims import known_templates
from handlers.backends.placeholders import PLACEHOLDER, placeholder, stands_for
from handlers.backends.whole_claims import named_whole_template
from handlers.core.facts import CLAIM_TEMPLATE
from handlers.core.request.record import parse_record
from handlers.kube.objects import name_of
from handlers.kube.unstructured import Json

_EXISTING = CLAIM_TEMPLATE.keeping(lambda _: True)


def _missing(snapshot: Snapshot) -> dict[Key, Json]:
    """A Pod that runs counts too, as does an admitted Workload: after an eviction, it is priced by them again."""
    existing, exempt = snapshot.items(_EXISTING), snapshot.settings.exempt_namespaces
    found: dict[Key, Json] = {}

    def lacks(namespace: str, name: str) -> bool:
        return (namespace, name) not in existing and (namespace, name) not in found and namespace not in exempt

    pods = [(namespace, pod) for (namespace, _), pod in snapshot.pods.items() if not pod.is_terminating]
    for namespace, pod in pods:
        if names := {name for name in map(stands_for, pod.claim_templates) if lacks(namespace, name)}:
            recorded = _recorded(pod.record, namespace, snapshot.settings)
            found |= {(namespace, name_of(each)): each for each in recorded if name_of(each) in names}
    named = [(namespace, name) for namespace, pod in pods for name in pod.claim_templates]
    named += [(key[0], name) for key, each in snapshot.items(WORKLOADS).items() for name in each.placeholders]
    for namespace, name in named:
        if name.startswith(PLACEHOLDER) and lacks(namespace, name):
            found[namespace, name] = placeholder(name, namespace)
        if lacks(namespace, whole := stands_for(name)) and (
            made := named_whole_template(whole, snapshot.settings, namespace)
        ):
            found[namespace, whole] = made
    return found


def _recorded(record: str, namespace: str, settings: Settings) -> Iterator[Json]:
    """A name is the digest of the content, so a false record cannot put anything else under one."""
    with suppress(ValueError):
        for request in parse_record(record).containers.values():
            if request.slices:
                yield from known_templates(request, settings, namespace).values()


class ClaimTemplates:
    name = "claim-templates"
    sources = (_EXISTING, PODS, WORKLOADS)

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        reports = {}
        for key, template in _missing(cluster.snapshot).items():
            report = await cluster.create(CLAIM_TEMPLATE, template, "made again")
            if not report.outdated:  # or else the webhook has just made it
                reports[Ref(CLAIM_TEMPLATE, key).subject] = report
        return reports
