"""The queue that an object waits in, and which of its flavors a Pod could never start on."""

from functools import cached_property

from handlers.core.facts import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    LOCAL_QUEUE,
    QUOTAS,
    RESOURCE_FLAVOR,
    ClusterQueue,
    Facts,
    ResourceFlavor,
)
from handlers.core.found_cards import Models
from handlers.core.node_summary import Needs
from handlers.core.request.catalog import Catalog
from handlers.core.template.arithmetic import summed_slices
from handlers.core.template.template import Template
from handlers.gpu.cards import Card
from handlers.gpu.models import can_serve, has_memory
from handlers.gpu.profile import Slices
from handlers.gpu.request import SliceRequest, SliceRequests
from handlers.kube.names import MULTIKUEUE, PROVISIONING, QUEUE
from handlers.kube.quotas import QuotaTree
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import text

WAITS = f"will wait until it does; check the namespace, and the label {QUEUE}"
"""Ends each warning of a missing part of a queue."""
_UNKNOWN = ClusterQueue()
_FINDS_NODES = (MULTIKUEUE, PROVISIONING, None)
"""The controllers of AdmissionChecks that send a job elsewhere or bring Nodes. A missing check may become one."""


class Queue:
    """A queue that is missing, or cannot be looked up, covers nothing and has no flavors."""

    def __init__(self, catalog: Catalog, facts: Facts | None, namespace: str, name: str) -> None:
        self._catalog, self._facts = catalog, facts
        self.missing = ""
        """The LocalQueue or ClusterQueue that does not exist."""
        self.cluster_queue = ""
        found = None
        if facts is not None and name:
            if (target := facts.get(LOCAL_QUEUE, namespace, name)) is None:
                self.missing = f"LocalQueue {quoted(name)}"
            elif not target or (found := facts.get(CLUSTER_QUEUE, "", target)) is None:
                self.missing = f"ClusterQueue {quoted(target)}"
            else:
                self.cluster_queue = target
        self.checks, self.covered, self._quotas = found or _UNKNOWN

    @property
    def is_yet_to_come(self) -> bool:
        """Whether nothing tells what it will cover. A queue with a share is empty until the controller fills it in."""
        return bool(self.missing or (self.cluster_queue and not self.covered))

    def flavors(self, resource: str, *, own: bool = False) -> dict[str, ResourceFlavor]:
        """The flavors in which it covers a resource or, with `own`, has some without borrowing."""
        names = (each.flavor for each in self._quotas if resource in (each.nominal if own else each.covered))
        return {name: self._flavor(name) for name in names}

    def resources_of(self, flavor: str) -> frozenset[str]:
        """Those that a Pod takes from this flavor, if it takes any."""
        return next((each.covered for each in self._quotas if each.flavor == flavor), frozenset())

    def model_of(self, flavor: ResourceFlavor) -> str:
        return text(flavor.labels, self._catalog.settings.gpus.node_label)

    def own_models(self) -> set[str]:
        """The GPU models in which it has GB of its own, or else those in which it can borrow. Empty if any will do."""
        quota = self._catalog.settings.quota_resource
        if own := self.flavors(quota, own=True):
            models = set(map(self.model_of, own.values()))
            return set() if "" in models else models
        return set(map(self.model_of, self.flavors(quota).values())) - {""}

    @cached_property
    def gpu_flavors(self) -> dict[str, ResourceFlavor]:
        """The flavors that may have cards. Empty if an AdmissionCheck may bring Nodes, or send the job elsewhere."""
        quota, found = self._catalog.settings.quota_resource, {}
        for each in () if self.goes_elsewhere else self._quotas:
            if quota in each.covered:
                flavor = self._flavor(each.flavor)
                if flavor.has_cards or self.model_of(flavor) or quota in each.nominal:
                    found[each.flavor] = flavor
        return found

    def with_a_flavor(self, models: Models) -> dict[str, Card]:
        """Those of the models that its jobs could land on."""
        named = set(map(self.model_of, self.gpu_flavors.values()))
        return {name: card for name, card in models.items() if name in named or not named or "" in named}

    @cached_property
    def dispatches(self) -> bool:
        """Whether MultiKueue sends its jobs to other clusters. A missing check may turn out to do so."""
        facts = self._facts
        return any(facts is None or facts.get(ADMISSION_CHECK, "", name) in (MULTIKUEUE, None) for name in self.checks)

    @property
    def may_have_other_models(self) -> bool:
        """Whether a job could get a card that the controller has never seen. An admin who lists models lists those."""
        if self._catalog.listed:
            return False
        flavors = self.gpu_flavors.values()
        return not flavors or any(each.models is None or each.takes_any_node for each in flavors)

    @property
    def goes_elsewhere(self) -> bool:
        """Whether an AdmissionCheck may bring Nodes, or send the job to another cluster."""
        if not self.checks or (facts := self._facts) is None:
            return False
        return any(facts.get(ADMISSION_CHECK, "", name) in _FINDS_NODES for name in self.checks)

    @cached_property
    def quotas(self) -> QuotaTree | None:
        """What it and its cohort have, and use."""
        return None if self._facts is None else self._facts.get(QUOTAS, "", self.cluster_queue)

    def ruled_out(self, template: Template, requests: SliceRequests, *claims: SliceRequest) -> dict[str, str]:
        """The flavors on whose Nodes a Pod could never start, each with the cause."""
        causes = ((name, self.cause(flavor, template, requests, claims)) for name, flavor in self.gpu_flavors.items())
        return {name: cause for name, cause in causes if cause}

    def has_no_node_for(self, template: Template, requests: SliceRequests) -> bool:
        """For a Pod that some listed model can serve."""
        return self._is_narrower and all(self.cause(each, template, requests) for each in self.gpu_flavors.values())

    @cached_property
    def _is_narrower(self) -> bool:
        """Whether its flavors can rule out more than `gpus.models` does."""
        flavors = self.gpu_flavors.values()
        has_all_models = self._catalog.models.keys() <= set(map(self.model_of, flavors))
        return bool(flavors) and (not has_all_models or any(flavor.nodes for flavor in flavors))

    def cause(
        self, flavor: ResourceFlavor, template: Template, requests: SliceRequests, claims: tuple[SliceRequest, ...] = ()
    ) -> str:
        """Why a Pod could never start on a flavor's Nodes. Empty if it could."""
        card = self._catalog.models.get(self.model_of(flavor))
        if card and not can_serve(card, [*requests.values(), *claims]):
            return "its GPU model lacks the profile"
        return _misfit(flavor, template, self._needs(requests, claims, card)) if flavor.nodes else ""

    def _needs(self, requests: SliceRequests, claims: tuple[SliceRequest, ...], card: Card | None) -> Needs:
        if self._catalog.backend.has_fallbacks:
            return [_large_enough(request, card) for request in (*requests.values(), *claims)]
        return [[summed_slices(requests)]]

    def _flavor(self, name: str) -> ResourceFlavor:
        found = None if self._facts is None else self._facts.get(RESOURCE_FLAVOR, "", name)
        return found or ResourceFlavor({})


def in_each_flavor(causes: dict[str, str]) -> str:
    return "; ".join(f"in flavor {quoted(name)}, {cause}" for name, cause in causes.items())


def _large_enough(request: SliceRequest, card: Card | None) -> list[Slices]:
    if not request.checks_memory or not card:
        return request.alternatives
    return [slices for slices in request.alternatives if all(has_memory(card, p, request.memory) for p in slices)]


def _misfit(flavor: ResourceFlavor, template: Template, needs: Needs) -> str:
    if not (selected := [group for group in flavor.nodes if group.is_selected_by(template.pod_spec)]):
        return "the node selector or affinity rules out all its Nodes"
    if any(group.holds(needs) for group in selected):
        return ""
    nodes = "none of its Nodes that the selector leaves" if len(selected) < len(flavor.nodes) else "none of its Nodes"
    for alternatives in needs:
        for profile, count in alternatives[0].items() if len(alternatives) == 1 else ():
            if count > (most := max(group.room.get(profile.name, 0) for group in selected)):
                return f"{nodes} holds more than {most} of {profile.name}" if most else f"{nodes} has {profile.name}"
    return f"{nodes} holds all the slices of one Pod"
