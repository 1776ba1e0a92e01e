"""The cluster at one moment, as every command and every reconciler sees it.

A Snapshot has parts, one for each Source in `sources`, and views that are worked out from them when first asked for.
`observe` fills the parts, by listing or by watching. A part that was not read is never taken for empty: asking for it,
or for a view that needs it, raises Unread.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar

from admission.inventory import sources
from admission.inventory.capacity import Inventory, Memo, take_inventory
from admission.inventory.das import ALLOCATION_CLAIMS, NODE_ACCELERATORS
from admission.inventory.device_taints import with_taints
from admission.inventory.flavors import StoredFlavor, read_flavor
from admission.inventory.holdings import Allocated, Claim, Holding, allocated_slices, holdings_of, holds_of
from admission.inventory.kueue_config import KueueConfig
from admission.inventory.pods import Pod
from admission.inventory.queues import StoredQueue, join, quota_tree
from admission.inventory.webhooks import Webhooks
from handlers import Context, Settings, StaticFacts
from handlers.core.facts import RESOURCE_FLAVOR, Source
from handlers.core.found_cards import all_models
from handlers.kube.quotas import QuotaTree
from handlers.kube.unstructured import Json

T = TypeVar("T")
Key = tuple[str, str]
"""Namespace ("" for a cluster-wide object) and name."""


class Unread(Exception):
    """Stands in for a part that could not be read. `rule` is the RBAC rule that was lacking, if that is why."""

    def __init__(self, cause: str, rule: Json | None = None) -> None:
        super().__init__(cause)
        self.rule = rule


Parts = Mapping[Source[Any], Mapping[Key, Any] | Unread]


@dataclass(frozen=True, eq=False)
class Snapshot:
    settings: Settings
    parts: Parts
    kueue: KueueConfig | None = None
    """None if it could not be had."""
    partial: frozenset[Source[Any]] = frozenset()
    """The parts that hold only one namespace."""
    now: datetime = field(default_factory=lambda: datetime.now(UTC))
    memo: Memo = field(default_factory=dict)
    """Handed on from one Snapshot to the next, so that a Node that has not changed is not worked out again."""

    # Parts.

    def items(self, source: Source[T]) -> Mapping[Key, T]:
        """By namespace and name. A kind that the cluster does not serve has none. Raises Unread."""
        if (part := self.parts.get(source)) is None:
            raise Unread(f"{source.plural} were not read")
        if isinstance(part, Unread):
            raise part
        return part

    def all(self, source: Source[T]) -> Sequence[T]:
        """Raises Unread."""
        return [*self.items(source).values()]

    def has(self, *parts: Source[Any]) -> bool:
        return all(isinstance(self.parts.get(source), Mapping) for source in parts)

    def require(self, *parts: Source[Any]) -> None:
        """Raises Unread."""
        for source in parts:
            self.items(source)

    def known(self, source: Source[T]) -> Mapping[Key, T]:
        """For a part that the answer can do without: empty if it was not read."""
        return self.items(source) if self.has(source) else {}

    def manifests(self) -> Iterator[Json]:
        """The objects of every part that keeps them whole."""
        for source in self.parts:
            if isinstance(source, sources.Manifests):
                yield from self.known(source).values()

    # What is installed.

    @cached_property
    def context(self) -> Context:
        """As the webhook has it, with the flavors' GPU models, and with the manifests as its facts."""
        found = [flavor.models for flavor in self.known(sources.FLAVORS).values()]
        found += [flavor.models for flavor in self.known(RESOURCE_FLAVOR).values()]
        context = Context(self.settings, StaticFacts(self.manifests()))
        return context.finding(lambda: all_models(found))

    @cached_property
    def webhooks(self) -> Webhooks:
        return Webhooks(self.all(sources.WEBHOOK_CONFIGURATIONS))

    @property
    def kueue_or_defaults(self) -> KueueConfig:
        return self.kueue or KueueConfig()

    # Nodes and cards.

    @property
    def has_inventory(self) -> bool:
        return self.has(sources.NODES) and (self.has(sources.RESOURCE_SLICES) or not self.context.backend.uses_claims)

    @cached_property
    def inventory(self) -> Inventory:
        nodes, read = self.all(sources.NODES), self.items if self.context.backend.uses_claims else self.known
        rules, flavors = self.known(sources.TAINT_RULES).values(), self.known(sources.FLAVORS).values()
        published = with_taints(read(sources.RESOURCE_SLICES).values(), rules, self.settings)
        serves_whole = bool(published) and any(self.known(sources.DEVICE_CLASSES).values())
        return take_inventory(nodes, published, self.context, self.now, serves_whole, flavors, self.memo)

    @cached_property
    def is_on_dra(self) -> bool:
        """Whether a DRA driver publishes the cards, whatever the settings say."""
        return any(gpu.devices for each in self.inventory.nodes for gpu in each.gpus)

    @cached_property
    def cards(self) -> Inventory:
        """The inventory, in which DAS's cards have their places too if it is known which of them are taken."""
        if self.is_on_dra or not self.has(ALLOCATION_CLAIMS):
            return self.inventory
        gpus = dict(self.known(NODE_ACCELERATORS).values())
        nodes = [replace(each, gpus=gpus.get(each.node.name) or each.gpus) for each in self.inventory.nodes]
        return replace(self.inventory, nodes=nodes)

    # Queues.

    @cached_property
    def queues_and_cohorts(self) -> list[StoredQueue]:
        queues = [*self.all(sources.CLUSTER_QUEUES), *self.known(sources.COHORTS).values()]
        controllers = {name: each for (_, name), each in self.known(sources.ADMISSION_CHECKS).items()}
        return join(queues, self.known(sources.LOCAL_QUEUES), controllers)

    @cached_property
    def queues(self) -> dict[str, StoredQueue]:
        """The ClusterQueues, by name."""
        return {queue.name: queue for queue in self.queues_and_cohorts if queue.kind == "ClusterQueue"}

    @cached_property
    def visible_queues(self) -> dict[str, StoredQueue]:
        """All of them, or for a tenant their own."""
        own = {queue.name: queue for queue in self.known(sources.OWN_QUEUES).values()}
        return self.queues if self.has(sources.CLUSTER_QUEUES) else own

    @cached_property
    def quota_tree(self) -> QuotaTree:
        usage = {name: {key: held.total for key, held in each.reserved.items()} for name, each in self.queues.items()}
        return quota_tree(self.queues_and_cohorts, usage)

    @cached_property
    def followed(self) -> dict[str, StoredQueue]:
        """The ClusterQueues whose quota the controller keeps."""
        return {name: queue for name, queue in self.queues.items() if queue.is_followed}

    @cached_property
    def quota_names(self) -> set[str]:
        """What a ClusterQueue must cover: the quota resource, unless Kueue transforms that."""
        return self.kueue_or_defaults.counted_as(self.settings.quota_resource) or {self.settings.quota_resource}

    @cached_property
    def gpu_queues(self) -> list[StoredQueue]:
        return [queue for queue in self.queues.values() if self.quota_names <= queue.covered]

    def flavor(self, name: str) -> StoredFlavor:
        """One that does not exist selects every Node."""
        return self.items(sources.FLAVORS).get(("", name)) or read_flavor({"metadata": {"name": name}})

    # Who holds what.

    @cached_property
    def pods(self) -> dict[Key, Pod]:
        """Those that have not ended, and that Kueue manages or that may hold a slice."""
        return {key: pod for key, pod in self.items(sources.PODS).items() if pod}

    @cached_property
    def claims(self) -> Sequence[Claim]:
        """The claims of DRA or of DAS, less the controller's holds."""
        if not self.is_on_dra:
            return [*self.known(ALLOCATION_CLAIMS).values()]
        return [claim for claim in self.all(sources.RESOURCE_CLAIMS) if not claim.hold]

    @cached_property
    def allocated(self) -> Allocated:
        return allocated_slices(self.claims, self.cards, self.context)

    @property
    def has_all_holdings(self) -> bool:
        """Whether a place that nobody is seen to hold is free."""
        if not self.has_inventory:
            return False
        needed = {sources.PODS, sources.RESOURCE_CLAIMS} if self.is_on_dra else {sources.PODS}
        return self.has(*needed) and needed.isdisjoint(self.partial)

    @cached_property
    def holdings(self) -> list[Holding]:
        holds = holds_of(self.known(sources.RESOURCE_CLAIMS).values(), self.inventory, self.context)
        return holdings_of(self.pods.values(), self.claims, self.allocated, self.inventory) + holds
