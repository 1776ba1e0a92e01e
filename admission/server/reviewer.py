"""Carry out a review: decide, fetch the facts that the rules miss, make what must exist first.

The rules cannot wait, so they raise FactMissing, and run again from the body once the fact is fetched. Parsed JSON
can be 40 times the size of its body, so a review that waits keeps only the body: one parse is in memory at a time.
"""

import asyncio
import logging
from contextlib import AsyncExitStack
from importlib import import_module
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from admission.desired.registration.multikueue import HOLD_ROUTE
from admission.errors import Unavailable
from admission.server import wire
from admission.settings import SettingsFile
from handlers import Context, Decision, FactMissing, review
from handlers.backends import BACKENDS
from handlers.core.facts import ADMISSION_CHECK, Facts, Source
from handlers.core.settings import AUTO
from handlers.kube.unstructured import Json

if TYPE_CHECKING:
    from admission.cluster.cache import Cluster
    from admission.server.connection import Connection

T = TypeVar("T")

log = logging.getLogger(__name__)


class ReviewFacts:
    """The facts of one review. What it has fetched holds for as long as it lasts, and the rest is shared."""

    def __init__(self, shared: Facts) -> None:
        self._shared = shared
        self._fetched: dict[tuple[Source[Any], str, str], Any] = {}

    def add(self, missing: FactMissing, digest: object) -> None:
        self._fetched[missing.source, missing.namespace, missing.name] = digest

    def get(self, source: Source[T], namespace: str, name: str) -> T | None:
        key = source, namespace, name
        digest: T | None = self._fetched[key] if key in self._fetched else self._shared.get(*key)
        return digest


class Reviewer:
    def __init__(self, file: SettingsFile, *, has_cluster: bool) -> None:
        self._file, self.has_cluster, self._context = file, has_cluster, Context(file.settings)
        backends = [*BACKENDS] if has_cluster and file.settings.backend == AUTO else [file.settings.backend]
        contexts = (Context(replace(file.settings, backend=backend)) for backend in backends)
        self.routes = {kind.route: kind.name for context in contexts for kind in context.kinds}
        if has_cluster:
            self.routes[HOLD_ROUTE] = ADMISSION_CHECK.kind
        self._connection: Connection | None = None
        self._cluster: Cluster | None = None
        self._connected = asyncio.Event()

    @property
    def context(self) -> Context:
        return self._cluster.context if self._cluster else self._context

    async def connect(self, kubeconfig: Path | None, stack: AsyncExitStack) -> "Connection":
        """Reviews wait until the caller runs its `follow`. Raises InputError for unusable credentials."""
        await asyncio.to_thread(import_module, "admission.server.connection")  # probes are answered meanwhile
        from admission.cluster.client import connect
        from admission.server.connection import Connection

        self._connection = Connection(await stack.enter_async_context(connect(kubeconfig)), self._file, self._use)
        return self._connection

    def ages(self) -> dict[str, float]:
        return self._cluster.ages() if self._cluster else {}

    def log_settings(self) -> None:
        settings = self.context.settings
        log.info("configured", extra={"mode": settings.mode, "backend": settings.backend})

    def _use(self, cluster: "Cluster") -> None:
        self._cluster = cluster
        self._connected.set()
        self.log_settings()

    async def hold(self, parsed: wire.AdmissionReview, deadline: float) -> Decision:
        """For a MultiKueue AdmissionCheck. Raises Unavailable."""
        await self._wait_for_cluster(deadline)
        assert self._connection
        return Decision() if parsed.dry_run else await self._connection.await_routing(_time_left(deadline))

    async def decide(self, parsed: wire.AdmissionReview, body: bytes, deadline: float) -> Decision:
        """Uses up the request in `parsed`, which came from `body`. Raises Unavailable if the cluster is too slow."""
        facts = None
        if self.has_cluster and not self._cluster:  # the settings that hold are not known before
            await self._wait_for_cluster(deadline)
        while isinstance(result := self._attempt(parsed, facts), FactMissing):
            cluster = await self._wait_for_cluster(deadline)
            facts = facts or ReviewFacts(cluster)
            facts.add(result, await cluster.fetch(result, _time_left(deadline)))
            parsed = wire.parse(body)
        return await self._prepare(result, parsed.dry_run, deadline) if result.prerequisites else result

    def _attempt(self, parsed: wire.AdmissionReview, facts: Facts | None) -> Decision | FactMissing:
        if (request := parsed.take_request()) is None:
            return Decision()
        try:
            decision = review(request, self.context, facts=facts)
        except FactMissing as missing:
            return FactMissing(missing.source, missing.namespace, missing.name)  # its traceback holds the request
        if self._cluster and decision.patch and not parsed.dry_run and request.object.get("kind") == "Workload":
            self._cluster.expect(request)  # with no wait since the decision, so that the next review knows of it
        return decision

    async def _prepare(self, decision: Decision, dry_run: bool, deadline: float) -> Decision:
        if self.context.facts is None:
            decision.warnings += map(_to_create, decision.prerequisites)
            return decision
        cluster = await self._wait_for_cluster(deadline)
        for template in decision.prerequisites:
            if refusal := await cluster.ensure(template, dry_run, _time_left(deadline)):
                return Decision(refusals=[refusal], warnings=decision.warnings)
        return decision

    async def _wait_for_cluster(self, deadline: float) -> "Cluster":
        while self._cluster is None:
            try:
                await asyncio.wait_for(self._connected.wait(), _time_left(deadline))
            except TimeoutError:
                raise Unavailable("the connection to the API server is not set up yet") from None
        return self._cluster


def _time_left(deadline: float) -> float:
    left = deadline - monotonic()
    if left <= 0:
        raise Unavailable("no time is left to ask the API server")
    return left


def _to_create(template: Json) -> str:
    name = "{namespace}/{name}".format_map(template["metadata"])
    return f"slicetoll has no cluster access: create {template['kind']} {name}, which `slicetoll preview` prints"
