"""Bring back the ResourceClaimTemplates of ours that are deleted while a Pod or a Workload names them.

The webhook makes them when a Pod is created, but they are read long after: the placeholder by Kueue whenever it queues
the Workload, and both when the Pod's claim is made. Kueue and Kubernetes keep trying, so it is enough that they exist.
A placeholder follows from its name, and the template behind it from the Pod's record.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial

import orjson

from admission.cluster.client import ApiError
from admission.cluster.reflector import Key, paths
from admission.controller import metrics
from admission.controller.reconciler import Pass, Report
from handlers import Context
from handlers.backends.claims import claim_template, template_object, templates_by_claim
from handlers.backends.placeholders import placeholder, placeholders_in, stands_for
from handlers.core.facts import CLAIM_TEMPLATE, WORKLOAD, Source
from handlers.core.request.record import parse_record
from handlers.kube.names import RECORD
from handlers.kube.objects import has_ended, is_being_deleted, is_true, name_of, namespace_of
from handlers.kube.unstructured import Json, items, mapping, text

Needs = tuple[tuple[str, bytes], ...]
"""The name of each template, with its `spec` as JSON."""

_EXISTING = CLAIM_TEMPLATE.keeping(lambda _: True)


@lru_cache(maxsize=1024)
def _shared(needs: Needs) -> Needs:
    """Thousands of Pods name the same few templates."""
    return needs


def _needs(templates: list[Json]) -> Needs:
    return _shared(tuple((name_of(each), orjson.dumps(each["spec"])) for each in templates))


def _of_pod(context: Context, pod: Json) -> Needs:
    """One that runs counts too: its Workload may be made again, and is then priced by the template."""
    spec = mapping(pod, "spec")
    if has_ended(pod) or is_being_deleted(pod) or namespace_of(pod) in context.settings.exempt_namespaces:
        return ()
    named = {stands_for(name) for name in templates_by_claim(spec).values()}
    real = [each for each in _recorded(context, pod) if name_of(each) in named] if named else []
    return _needs([*real, *(placeholder(name, "") for name in placeholders_in(spec))])


def _recorded(context: Context, pod: Json) -> Iterator[Json]:
    """A name is the digest of the content, so a false record cannot put anything else under one."""
    with suppress(ValueError):
        for request in parse_record(text(pod, "metadata", "annotations", RECORD)).containers.values():
            if request.slices:
                yield claim_template(request, context.settings, "")


def _of_workload(context: Context, workload: Json) -> Needs:
    """One that is admitted counts too, since it may be evicted. On a MultiKueue worker it comes before its Pod."""
    is_past = is_true(workload, "Finished") or is_being_deleted(workload)
    if is_past or namespace_of(workload) in context.settings.exempt_namespaces:
        return ()
    specs = (mapping(each, "template", "spec") for each in items(workload, "spec", "podSets"))
    return _needs([placeholder(name, "") for spec in specs for name in placeholders_in(spec)])


class ClaimTemplates:
    name = "claim-templates"

    def __init__(self, context: Context) -> None:
        self._pods = Source("Pod", "", ("v1",), "pods", True, partial(_of_pod, context))
        self._workloads = WORKLOAD.keeping(partial(_of_workload, context))
        self.sources = (_EXISTING, self._pods, self._workloads)

    async def reconcile(self, cluster: Pass) -> dict[str, Report]:
        existing = cluster.items(_EXISTING)
        missing = {
            (namespace, name): spec
            for source in (self._pods, self._workloads)
            for (namespace, _), needs in cluster.items(source).items()
            for name, spec in needs
            if (namespace, name) not in existing
        }
        reports = {}
        for key, spec in missing.items():
            if report := await self._create(cluster, key, spec):
                reports["resourceclaimtemplate/{}/{}".format(*key)] = report
        return reports

    async def _create(self, cluster: Pass, key: Key, spec: bytes) -> Report | None:
        namespace, name = key
        template = template_object(name, namespace, orjson.loads(spec))
        try:
            await cluster.api.create(paths(CLAIM_TEMPLATE, namespace)[0], template, cluster.dry_run)
        except ApiError as error:
            if error.status == 409:  # the webhook has just made it
                return None
            metrics.WRITES.labels(self.name, "failed").inc()
            return Report(f"not made again: {error}", failed=True)
        metrics.WRITES.labels(self.name, "written").inc()
        return Report("made again (dry run)" if cluster.dry_run else "made again")
