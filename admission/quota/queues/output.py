"""The text that `slicetoll queues` prints, and what it has to say about the settings."""

from collections.abc import Iterator, Sequence

from admission.documents.manifests import dump
from admission.output.wording import counted, listed
from admission.quota.queues.flavors import Flavor, Inventory
from admission.quota.queues.objects import Wanted, kueue_objects
from admission.quota.queues.quotas import team_quotas
from admission.quota.queues.shares import COMPUTE, divide_cards
from handlers import Context
from handlers.kube.names import QUEUE, WHOLE_GPU


def queues_yaml(inventory: Inventory, wanted: Wanted, context: Context, new_namespaces: Sequence[str] = ()) -> str:
    namespaces = [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in new_namespaces]
    lines = [line for flavor in inventory.flavors for line in _summary(flavor, wanted, context)]
    lines.append(f"A team borrows what the others leave idle. Its workloads need the label {QUEUE}: {wanted.queue}")
    objects = [*namespaces, *kueue_objects(inventory.flavors, wanted, context)]
    return "".join(f"# {line}\n" for line in lines) + dump(objects)


def settings_yaml(inventory: Inventory, context: Context) -> str:
    gpus = context.settings.gpus
    charge_whole = gpus.charge_whole or bool(_offered_both_ways(inventory))
    return dump([{"gpus": {"nodeLabel": gpus.node_label, "models": inventory.models, "chargeWhole": charge_whole}}])


def settings_notes(inventory: Inventory, context: Context) -> Iterator[str]:
    remedy = "install what `slicetoll queues --settings` prints"
    if unlisted := sorted(inventory.models.keys() - context.models.keys()):
        yield f"gpus.models lacks {listed(unlisted)}, so a job may be admitted to a model without its profile; {remedy}"
    if (models := _offered_both_ways(inventory)) and not context.settings.gpus.charge_whole:
        yield f"without gpus.chargeWhole, the cards of {listed(models)} count twice, whole and in slices; {remedy}"


def _offered_both_ways(inventory: Inventory) -> list[str]:
    return [flavor.model for flavor in inventory.flavors if flavor.cards and flavor.allocatable[WHOLE_GPU]]


def _summary(flavor: Flavor, wanted: Wanted, context: Context) -> Iterator[str]:
    if not flavor.cards:
        return
    yield f"{flavor.model}: {counted(flavor.cards, 'card')}"
    quota = context.settings.quota_resource
    quotas = team_quotas(flavor, wanted.shares, quota)
    for team, cards in divide_cards(flavor.cards, wanted.shares).items():
        part = counted(int(cards), "card") if cards.denominator == 1 else f"{float(cards):.2f} cards"
        yield f"  {team}: {part}, {quotas[team][quota]} GB, {counted(quotas[team][COMPUTE], 'compute unit')}"
