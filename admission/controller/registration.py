"""Keep the webhooks of one MutatingWebhookConfiguration in step with the settings.

The install owns the object, and makes it with no webhooks. The controller owns the list, and can neither create the
object nor touch another. So deleting it, on an uninstall or in an emergency, is final, and a deploy tool has no field
that it could half apply.
"""

from collections.abc import Mapping
from typing import Any

from admission.cluster.reflector import Named
from admission.controller.reconciler import NOT_INSTALLED, Pass, Ref, Report, version_of
from admission.controller.rollout import Phase, Rollout
from admission.desired.registration import multikueue
from admission.desired.registration.stored import ca_bundle, is_in_step, replacement
from admission.desired.registration.webhooks import NAME, configuration
from admission.inventory.sources import ADMISSION_CHECKS, WEBHOOK_CONFIGURATIONS
from admission.observe.found import found_in
from handlers import Context
from handlers.core.facts import Source
from handlers.kube.unstructured import Json, items, text

REPLACED_BY = "slicetoll.io/replaced-by"
"""On a configuration that was written out: the controller deletes it once the one named here is in force."""


def _named(name: str) -> Named[Json]:
    kind = WEBHOOK_CONFIGURATIONS
    return Named(kind.kind, kind.group, kind.versions, kind.plural, False, lambda obj: obj, "", name)


def may_write(phase: Phase, *, is_registered: bool) -> bool:
    """Whether the webhooks for this controller's settings are the best that can be had now."""
    match phase:
        case Phase.SERVING | Phase.DRAINING:
            return True
        case Phase.MIXED:  # old pods go best with their own webhooks, but any are better than none
            return not is_registered
        case Phase.DOWN:  # `mode: audit` or an exemption may end an outage, and a first install must not begin one
            return is_registered
        case Phase.ABSENT | Phase.SUPERSEDED:
            return False


class Registration:
    name = "registration"

    def __init__(self, context: Context, rollout: Rollout, name: str, namespace: str, kueue_namespace: str) -> None:
        self._full = configuration(context, name=name, namespace=namespace, kueue_namespace=kueue_namespace)
        self._local = multikueue.without_multikueue(context, name, namespace, kueue_namespace)
        self._rollout = rollout
        self._kept, self._static, self._found = _named(name), _named(NAME), found_in(namespace)
        self.sources: list[Source[Any]] = [*rollout.sources, self._kept, self._static, self._found, ADMISSION_CHECKS]
        self.has_been_in_force = False

    async def reconcile(self, cluster: Pass) -> Mapping[str, Report]:
        name, ref = self._kept.name, Ref(self._kept, self._kept.key)
        stored, static = (cluster.items(source).get(source.key) for source in (self._kept, self._static))
        if stored is None:
            return {ref.subject: NOT_INSTALLED}
        phase = self._rollout.phase(cluster)
        if not may_write(phase, is_registered=any(items(each, "webhooks") for each in (stored, static))):
            return self._rollout.waiting(self.name, phase)
        controllers, found = cluster.snapshot.all(ADMISSION_CHECKS), cluster.items(self._found).get(self._found.key)
        wanted = self._full if multikueue.is_needed(controllers, found, cluster.snapshot.now) else self._local
        if not is_in_step(stored, wanted):
            patch = replacement(wanted, ca_bundle(stored) or ca_bundle(static))
            summary = f"set {len(patch['webhooks'])} webhooks"
            return {ref.subject: await cluster.patch(ref, version_of(stored), patch, summary)}
        if not ca_bundle(stored):
            return {ref.subject: Report("has no CA bundle yet, which cert-manager injects", failed=True)}
        self.has_been_in_force = True
        reports = {ref.subject: Report(f"has {len(stored['webhooks'])} webhooks")}
        if static and text(static, "metadata", "annotations", REPLACED_BY) == name:
            old = Ref(self._static, self._static.key)
            reports[old.subject] = await cluster.delete(old, version_of(static), f"replaced by {name}")
        return reports
