"""Ask Prometheus what was used, and the cluster how large each flavor's cards are."""

import asyncio

from admission.errors import InputError
from admission.inventory.products import known_card
from admission.inventory.sources import FLAVORS, LOCAL_QUEUES
from admission.observe.listing import Listing
from admission.usage.history import use, waste
from admission.usage.history.formats import History
from admission.usage.history.period import Period
from admission.usage.history.prometheus import Prometheus


async def read_history(listing: Listing, prometheus: Prometheus, period: Period, namespace: str) -> History:
    """Of every team, if `namespace` is empty."""
    snapshot = await listing.add(FLAVORS, *([LOCAL_QUEUES] if namespace else []), namespace=namespace)
    context, resource = snapshot.context, snapshot.settings.quota_resource
    if not (times := await prometheus.times_with_data(period, use.metric("nominal_quota", resource))):
        raise InputError(
            f"Prometheus has no quota of {resource} for that time; have it scrape Kueue, and set"
            " `metrics: {enableClusterQueueResources: true}` in Kueue's Configuration"
        )
    queries = (*use.queries(period, resource), *waste.queries(period))
    held, borrowed, *devices = await asyncio.gather(*(prometheus.at_the_end(period, each) for each in queries))

    card_gb = {}
    for flavor in snapshot.known(FLAVORS).values():
        model = flavor.node_labels.get(snapshot.settings.gpus.node_label, "")
        if card := known_card(model, context):
            card_gb[flavor.name] = card.gb
    teams = [*use.uses(period, held, borrowed, card_gb)]
    wasted = [*waste.wasted(period, measured := waste.Measured(*devices), context)]
    wasted.sort(key=lambda each: (-max(each.idle_gb_hours, each.oversize_gb_hours), each.namespace, each.workload))
    if namespace:
        its_queues = {each.cluster_queue for each in snapshot.all(LOCAL_QUEUES)}
        teams = [each for each in teams if each.team in its_queues]
        wasted = [each for each in wasted if each.namespace == namespace]
    is_scraped = waste.names_pods(measured)
    if not is_scraped:
        listing.notes.append(
            "waste is not shown, since Prometheus has nothing of NVIDIA's dcgm-exporter that names a Pod; on DRA, the"
            " exporter needs KUBERNETES_ENABLE_DRA=true"
        )
    return History(period.start, period.end, teams, [*use.gaps(period, times)], wasted if is_scraped else None)
