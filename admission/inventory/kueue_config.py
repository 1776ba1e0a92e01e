"""Kueue's own Configuration, with the defaults that Kueue gives it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from admission.documents import kubectl_yaml
from admission.inventory.webhooks import KUEUE_NAMESPACE
from handlers import Kind
from handlers.kube.names import NAMESPACE_NAME
from handlers.kube.selectors import matches
from handlers.kube.unstructured import Json, dig, items, mapping, text


@dataclass(frozen=True)
class KueueConfig:
    data: Json = field(default_factory=dict)
    namespace: str = KUEUE_NAMESPACE
    name: str = ""
    """Of its ConfigMap."""
    arguments: Sequence[str] = ()
    """Of Kueue's container."""
    image: str = ""
    by_operator: bool = False
    """Whether OpenShift's Kueue operator writes it, and undoes any edit."""

    @property
    def where(self) -> str:
        return f"ConfigMap {self.namespace}/{self.name}"

    @property
    def remedy(self) -> str:
        """What to tell an admin who must add lines to it. Those lines follow."""
        if self.by_operator:
            return f"use `oc edit kueue cluster` until the operator writes this to {self.where}:"
        return f"set this in {self.where}, and restart Kueue:"

    @cached_property
    def frameworks(self) -> list[str]:
        return [str(name) for name in items(self.data, "integrations", "frameworks")] or ["batch/job"]

    @property
    def manages_all(self) -> bool:
        return dig(self.data, "manageJobsWithoutQueueName") is True

    @cached_property
    def selector(self) -> Json:
        if dig(self.data, "managedJobsNamespaceSelector") is not None:
            return mapping(self.data, "managedJobsNamespaceSelector")
        spared = ["kube-system", text(self.data, "namespace") or self.namespace]
        return {"matchExpressions": [{"key": NAMESPACE_NAME, "operator": "NotIn", "values": spared}]}

    @cached_property
    def requirements(self) -> list[Json]:
        return requirements_of(self.selector)

    def selects(self, namespace_labels: Json) -> bool:
        return matches(namespace_labels, self.requirements)

    @cached_property
    def excluded_prefixes(self) -> list[str]:
        return [str(prefix) for prefix in items(self.data, "resources", "excludeResourcePrefixes")]

    @property
    def ignores_undeclared(self) -> bool:
        """Whether a Workload may ask for resources that its ClusterQueue does not cover."""
        is_set = dig(self.data, "resources", "quotaCheckStrategy") == "IgnoreUndeclared"
        return is_set and not self.has_off("QuotaCheckStrategy")

    def has_off(self, gate: str) -> bool:
        """Whether a feature gate that is on by default has been turned off."""
        return dig(self.data, "featureGates", gate) is False or any(f"{gate}=false" in each for each in self.arguments)

    def counted_as(self, resource: str) -> set[str]:
        """The names under which Kueue holds a resource against quota: none if it ignores it."""
        itself = set() if resource.startswith(tuple(self.excluded_prefixes)) else {resource}
        for rule in items(self.data, "resources", "transformations"):
            if dig(rule, "input") == resource:  # from Kueue 0.20, even if it is excluded
                return {*mapping(rule, "outputs")} | (set() if dig(rule, "strategy") == "Replace" else itself)
        return itself

    def blocks(self, resource: str, covered: frozenset[str]) -> bool:
        """Whether asking for the resource keeps a Workload out of a ClusterQueue that covers these."""
        return not self.ignores_undeclared and not self.counted_as(resource) <= covered


def requirements_of(selector: Json) -> list[Json]:
    """A label selector as one list of expressions."""
    labels = [{"key": k, "operator": "In", "values": [value]} for k, value in mapping(selector, "matchLabels").items()]
    return labels + [
        {"key": text(each, "key"), "operator": text(each, "operator"), "values": items(each, "values")}
        for each in items(selector, "matchExpressions")
    ]


def framework_of(kind: Kind) -> str:
    """The name of a built-in kind's integration."""
    return kind.name.lower() if kind.group in ("", "apps") else f"{kind.group}/{kind.name.lower()}"


def parse_configuration(content: str) -> Json | None:
    """None for a file that is something else. Raises kubectl_yaml.Fault."""
    documents = (kubectl_yaml.construct(node, lambda _repeated_key: None) for node in kubectl_yaml.compose(content))
    return next((document for document in documents if dig(document, "kind") == "Configuration"), None)
