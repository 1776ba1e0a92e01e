"""The GPU models that the webhook knows against the Nodes, and the flavors against both."""

from collections import defaultdict
from collections.abc import Iterator

from admission.desired.advice import WRITE_LABELS
from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.diagnosis.remedies import ADVERTISE, SET, nested
from admission.diagnosis.views import awaiting_nodes, gpu_nodes, is_manager
from admission.inventory.flavors import StoredFlavor
from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.products import is_other_card, plain
from admission.inventory.queues import StoredQueue
from admission.inventory.snapshot import Snapshot
from admission.output.wording import listed
from handlers.gpu.profile import Profile
from handlers.kube.unstructured import Json

_ByModel = dict[str, list[NodeCapacity]]
_TO_KNOW = "see that each model has a ResourceFlavor and that the controller runs, or add this to slicetoll's settings:"


def models(snapshot: Snapshot) -> Iterator[Finding]:
    by_model: _ByModel = defaultdict(list)
    for each in sorted(gpu_nodes(snapshot), key=lambda each: each.model):
        if each.model:  # the check `nodes` has the others
            by_model[each.model].append(each)
    if snapshot.context.models and gpu_nodes(snapshot):
        findings = [*_unlisted(snapshot, by_model), *_absent(snapshot), *_mistaken(snapshot, by_model)]
        yield from findings or [ok(f"slicetoll knows the GPU model of every Node: {listed(by_model)}")]
    elif snapshot.inventory.flavors and len({frozenset(_offered(nodes)) for nodes in by_model.values()}) > 1:
        summary = "the GPU models have different profiles, so Kueue may admit a job to one that lacks its slice"
        yield warning(summary, _TO_KNOW, [*by_model], _suggestion(by_model))


def _offered(nodes: list[NodeCapacity]) -> set[Profile]:
    return plain(profile for each in nodes for profile in each.profiles)


def _suggestion(by_model: _ByModel) -> Json:
    def card(nodes: list[NodeCapacity]) -> object:
        return nodes[0].card_setting or {profile.name: None for profile in sorted(_offered(nodes))}

    return nested("gpus.models", {model: card(nodes) for model, nodes in by_model.items()})


def _unlisted(snapshot: Snapshot, by_model: _ByModel) -> Iterator[Finding]:
    if unlisted := {model: nodes for model, nodes in by_model.items() if model not in snapshot.context.models}:
        yield (fault if unlisted == by_model else warning)(
            "some Nodes have a model that the webhook does not know, so jobs may not reach them",
            _TO_KNOW,
            [f"{model}: {listed(each.node.name for each in nodes)}" for model, nodes in unlisted.items()],
            _suggestion(unlisted),
        )


def _absent(snapshot: Snapshot) -> Iterator[Finding]:
    absent = sorted(snapshot.context.listed.keys() - {each.model for each in gpu_nodes(snapshot)})
    if absent and not is_manager(snapshot):  # a manager lists its workers' models too
        yield warning(
            f"no schedulable Node with slices is a {listed(absent)}, so jobs that only that can serve wait",
            "take it out of gpus.models, unless such Nodes come and go",
        )


def _mistaken(snapshot: Snapshot, by_model: _ByModel) -> Iterator[Finding]:
    for model, card in snapshot.context.listed.items():
        if nodes := [each for each in by_model.get(model, ()) if is_other_card(card, each.profiles)]:
            known, real = plain(card.profiles), _offered(nodes)
            names = (listed(sorted(profile.name for profile in each)) for each in (known - real, real - known))
            summary = "gpus.models says that {} has {}, but its Nodes offer {}".format(model, *names)
            yield fault(summary, SET, snippet=_suggestion({model: nodes}))


def flavors(snapshot: Snapshot) -> Iterator[Finding]:
    names = snapshot.quota_names
    used = [(queue, snapshot.flavor(name)) for queue in snapshot.gpu_queues for name in queue.flavors_with(names)]
    if not used:
        return
    found = (
        finding.about(f"resourceflavor/{flavor.name}")
        for queue, flavor in used
        for finding in (*_model(snapshot, queue, flavor), *_nodes(snapshot, queue, flavor))
    )
    findings = [*{finding.cause: finding for finding in found}.values()]  # queues share flavors
    fitting = listed(sorted({flavor.name for _, flavor in used}))
    yield from findings or [ok(f"the flavors with quota for slices fit the Nodes and the settings: {fitting}")]


def _model(snapshot: Snapshot, queue: StoredQueue, flavor: StoredFlavor) -> Iterator[Finding]:
    """Whether the flavor names a known model. Kueue ignores a Workload's affinity for a label that no flavor has."""
    label, known = snapshot.settings.gpus.node_label, sorted(snapshot.context.models)
    is_mixed = len(snapshot.context.listed) > 1 or len(flavor.models or ()) > 1
    if snapshot.context.listed and label in flavor.node_labels and flavor.node_labels[label] not in known:
        if queue.is_followed and any(n.model == flavor.node_labels[label] for n in gpu_nodes(snapshot)):
            return  # the controller gives every model quota, and the check `models` tells of this one
        yield fault(
            f"flavor {flavor.name} is for {flavor.node_labels[label]}, which gpus.models does not list,"
            " so no job with slices is admitted to it",
            f"list that model, or make its nodeLabels name one of {listed(known)}",
        )
    # A manager's flavor may stand for all its workers, whose own flavors then choose.
    elif is_mixed and label not in flavor.node_labels and not queue.dispatches and not queue.is_followed:
        present = {each.model for each in gpu_nodes(snapshot) if each.node.has_labels(flavor.node_labels)}
        yield fault(
            f"flavor {flavor.name} names no GPU model, so Kueue admits jobs to it whose slices its Nodes lack",
            "make one ResourceFlavor for each model, as `slicetoll queues` prints them, each with its label:",
            snippet={"spec": {"nodeLabels": {label: next((m for m in known if m in present), known[0])}}},
        )


def _has_only_stranded(snapshot: Snapshot, flavor: str) -> bool:
    gb = snapshot.settings.quota_resource
    return all(queue.nominal(flavor)[gb] <= queue.stranded(flavor)[gb] for queue in snapshot.queues_and_cohorts)


def _nodes(snapshot: Snapshot, queue: StoredQueue, flavor: StoredFlavor) -> Iterator[Finding]:
    if queue.dispatches or not gpu_nodes(snapshot) or flavor.name in awaiting_nodes(snapshot):
        return
    if _has_only_stranded(snapshot, flavor.name):
        return  # the check `nodes` names those Nodes
    matching = snapshot.inventory.serving(flavor.node_labels)
    charges_whole = snapshot.settings.gpus.charge_whole
    if not (nodes := [each.node for each in matching if each.profiles or (each.whole and charges_whole)]):
        yield fault(
            f"no schedulable Node with slices has the nodeLabels of flavor {flavor.name}, so its jobs stay Pending",
            _to_get_nodes(snapshot, queue, flavor),
            [f"{key}: {value}" for key, value in flavor.node_labels.items()],
        )
    elif flavor.is_topology_aware:
        counts = {snapshot.settings.quota_resource} | (queue.counts & queue.usable(flavor.name))
        missing = sorted(name for name in counts if not any(node.offers(name) for node in nodes))
        summary = f"flavor {flavor.name} is topology-aware, so it admits no job that counts what its Nodes do not offer"
        if missing:
            yield fault(f"{summary}: {listed(missing)}", ADVERTISE)


def _to_get_nodes(snapshot: Snapshot, queue: StoredQueue, flavor: StoredFlavor) -> str:
    if any(each.model == flavor.node_labels.get(snapshot.settings.gpus.node_label) for each in gpu_nodes(snapshot)):
        return f"give the Nodes their model's label; {WRITE_LABELS}"
    if queue.is_followed:
        return f"bring its Nodes back; `kubectl describe clusterqueue {queue.name}` has what the controller says"
    return "correct its nodeLabels, or take its quota away until there are such Nodes"
