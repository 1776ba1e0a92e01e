"""Read what the controller has found out, once or as it changes."""

import asyncio
import logging
from collections.abc import AsyncGenerator

from msgspec.structs import replace

from admission.cluster.client import Api, ApiError
from admission.cluster.reader import Forbidden, Reader
from admission.cluster.reflector import Named, Reflector
from admission.inventory.found import FOUND, Found, parse_found, registered_backend
from admission.inventory.sources import WEBHOOK_CONFIGURATIONS
from handlers.core.settings import AUTO
from handlers.kube.unstructured import Json

_RETRY = 0.5

log = logging.getLogger(__name__)


def found_in(namespace: str) -> Named[Json]:
    return Named("ConfigMap", "", ("v1",), "configmaps", True, lambda obj: obj, namespace, FOUND)


async def read_found(reader: Reader, namespace: str) -> Found:
    """What was found for the install in `namespace`. Raises ApiError."""
    return await as_found(reader, await reader.get(found_in(namespace), FOUND, namespace), namespace)


async def as_found(reader: Reader, config_map: Json | None, namespace: str) -> Found:
    """Where no back end is stored, as after an upgrade from 0.3.0, it is the one that the webhooks are for."""
    if (found := parse_found(config_map)).backend != AUTO:
        return found
    return replace(found, backend=registered_backend(await reader.list(WEBHOOK_CONFIGURATIONS), namespace))


async def follow_found(api: Api) -> AsyncGenerator[Found]:
    """Yields what was found for the account's own namespace: now, and whenever it may have changed."""
    changed, is_first, last_cause = asyncio.Event(), True, ""
    async with Reflector(api, found_in(api.namespace), lambda _: changed.set()).running():
        while True:
            changed.clear()
            try:
                yield await read_found(Reader(api), api.namespace)
            except Forbidden as error:
                log.warning("cannot read what the controller has found: %s", error)
                if is_first:  # as in the DAS webhook's place, where there is no controller
                    yield Found()
            except ApiError as error:
                if str(error) != last_cause:
                    log.warning("cannot read what the controller has found, and will keep trying: %s", error)
                last_cause = str(error)
                await asyncio.sleep(_RETRY)
                continue
            is_first, last_cause = False, ""
            await changed.wait()
