"""Why a quota has changed, for its Event. Only the wording rests on what is remembered from the pass before."""

from collections.abc import Mapping

from admission.desired.sharing import Sharing
from admission.inventory.capacity import Inventory
from admission.inventory.states import shown
from admission.output.wording import counted, listed

Circumstances = Mapping[str, str]
"""A few words on each Node, flavor and queue, by its subject."""


def circumstances_of(inventory: Inventory, shared: Sharing, gb: str) -> Circumstances:
    facts = {subject: f"holds {amount} GB of its own" for subject, amount in shared.holders.items()}
    for name, team in shared.teams.items():
        annotations = team.queue.annotations if team.queue else {}
        has = [f"the {key.partition('/')[2]} {' '.join(value.split())}" for key, value in annotations.items()]
        if stranded := sum(load.stranded[gb] for load in team.loads.values()):
            has.append(f"{stranded} GB on Nodes that are out of service")
        facts[f"clusterqueue/{name}"] = f"has {listed(has, len(has))}"
    for flavor in shared.flavors:
        if flavor.expected:
            facts[f"resourceflavor/{flavor.name}"] = f"counts {counted(flavor.expected, 'Node')} that may yet come"
    for each in inventory.nodes:
        fact = f"has {each.amounts[gb]} GB" if each.amounts[gb] else "has no slices"
        if each.node.taints:
            fact += f" and the taint {shown(each.node.taints)}"
        facts[f"node/{each.node.name}"] = fact if each.counts else f"is left out, since {each.cause}"
    return facts


def cause_of(before: Circumstances | None, now: Circumstances) -> str:
    if before is None:
        changed = [f"{subject} {fact}" for subject, fact in now.items() if fact.startswith(("is left out", "holds"))]
    else:
        changed = [
            f"{each} {now.get(each, 'is gone')}" for each in {**now, **before} if before.get(each) != now.get(each)
        ]
    return listed(changed, 6) or "its quota was not what the Nodes, the shares and the jobs give"
