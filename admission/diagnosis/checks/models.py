"""`gpus.models` against the Nodes, and the flavors against both."""

from collections import defaultdict
from collections.abc import Iterator

from admission.diagnosis.checks.nodes import ADVERTISE
from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.diagnosis.target import Target, nested
from admission.inventory.capacity import WRITE_LABELS
from admission.inventory.node_capacity import NodeCapacity
from admission.inventory.products import is_other_card, plain
from admission.inventory.queues import FlavorQuotas, Queue
from admission.inventory.terms import CAPS
from admission.output.wording import listed
from handlers.gpu.profile import Profile
from handlers.kube.names import NVIDIA_SLICE
from handlers.kube.unstructured import Json

_SET = "set this in slicetoll's settings, and install again:"


_ByModel = dict[str, list[NodeCapacity]]


def models(target: Target) -> Iterator[Finding]:
    by_model: _ByModel = defaultdict(list)
    for each in sorted(target.gpu_nodes, key=lambda each: each.model):
        if each.model:  # the check `nodes` has the others
            by_model[each.model].append(each)
    if target.context.models and target.gpu_nodes:
        findings = [*_unlisted(target, by_model), *_absent(target), *_mistaken(target, by_model)]
        yield from findings or [ok(f"gpus.models matches the Nodes: {listed(by_model)}")]
    elif len({frozenset(_offered(nodes)) for nodes in by_model.values()}) > 1:
        summary = "the GPU models have different profiles, so Kueue may admit a job to one that lacks its slice"
        yield warning(summary, _SET, [*by_model], _suggestion(by_model))


def _offered(nodes: list[NodeCapacity]) -> set[Profile]:
    return plain(profile for each in nodes for profile in each.profiles)


def _suggestion(by_model: _ByModel) -> Json:
    def card(nodes: list[NodeCapacity]) -> object:
        return nodes[0].card_setting or {profile.name: None for profile in sorted(_offered(nodes))}

    return nested("gpus.models", {model: card(nodes) for model, nodes in by_model.items()})


def _unlisted(target: Target, by_model: _ByModel) -> Iterator[Finding]:
    if unlisted := {model: nodes for model, nodes in by_model.items() if model not in target.context.models}:
        yield (fault if unlisted == by_model else warning)(
            "some Nodes have a model that gpus.models does not list, so no job is admitted to its flavor",
            "add this to slicetoll's settings, and install again:",
            [f"{model}: {listed(each.node.name for each in nodes)}" for model, nodes in unlisted.items()],
            _suggestion(unlisted),
        )


def _absent(target: Target) -> Iterator[Finding]:
    is_manager = any(queue.dispatches for queue in target.gpu_queues)  # it lists its workers' models too
    if not is_manager and (absent := sorted(target.context.models.keys() - {each.model for each in target.gpu_nodes})):
        yield warning(
            f"no schedulable Node with slices is a {listed(absent)}, so jobs that only that can serve wait",
            "take it out of gpus.models, unless such Nodes come and go",
        )


def _mistaken(target: Target, by_model: _ByModel) -> Iterator[Finding]:
    for model, card in target.context.models.items():
        if nodes := [each for each in by_model.get(model, ()) if is_other_card(card, each.profiles)]:
            known, real = plain(card.profiles), _offered(nodes)
            names = (listed(sorted(profile.name for profile in each)) for each in (known - real, real - known))
            summary = "gpus.models says that {} has {}, but its Nodes offer {}".format(model, *names)
            yield fault(summary, _SET, snippet=_suggestion({model: nodes}))


def flavors(target: Target) -> Iterator[Finding]:
    used = [(queue, flavor) for queue in target.gpu_queues for flavor in queue.flavors_with(target.quota_names)]
    if not used:
        return
    found = (finding for pair in used for judge in (_model, _nodes) for finding in judge(target, *pair))
    findings = [*{finding.summary: finding for finding in found}.values()]  # queues share flavors
    names = sorted({flavor.name for _, flavor in used})
    yield from findings or [ok(f"the flavors with quota for slices fit the Nodes and the settings: {listed(names)}")]


def _model(target: Target, queue: Queue, flavor: FlavorQuotas) -> Iterator[Finding]:
    """Kueue reads a Workload's affinity only for the labels that its flavors have."""
    label, known = target.settings.gpus.node_label, sorted(target.context.models)
    if known and label in flavor.node_labels and flavor.node_labels[label] not in known:
        if queue.name in target.followed and any(n.model == flavor.node_labels[label] for n in target.gpu_nodes):
            return  # the controller gives every model quota, and the check `models` says to list it
        yield fault(
            f"flavor {flavor.name} is for {flavor.node_labels[label]}, which gpus.models does not list,"
            " so no job with slices is admitted to it",
            f"list that model, or make its nodeLabels name one of {listed(known)}",
        )
    # A manager's flavor may stand for all its workers, whose own flavors then choose.
    elif len(known) > 1 and label not in flavor.node_labels and not queue.dispatches:
        present = {each.model for each in target.gpu_nodes if each.node.has_labels(flavor.node_labels)}
        yield fault(
            f"flavor {flavor.name} names no GPU model, so Kueue admits jobs to it whose slices its Nodes lack",
            "make one ResourceFlavor for each model, as `slicetoll queues` prints them, each with its label:",
            snippet={"spec": {"nodeLabels": {label: next((m for m in known if m in present), known[0])}}},
        )


def _has_only_stranded(target: Target, flavor: str) -> bool:
    gb = target.settings.quota_resource
    return all(queue.nominal(flavor)[gb] <= queue.stranded(flavor)[gb] for queue in target.stored_queues)


def _nodes(target: Target, queue: Queue, flavor: FlavorQuotas) -> Iterator[Finding]:
    if queue.dispatches or not target.gpu_nodes or flavor.name in target.expecting:
        return
    if _has_only_stranded(target, flavor.name):
        return  # the check `nodes` names those Nodes
    matching = target.inventory.serving(flavor.node_labels)
    if not (
        nodes := [each.node for each in matching if each.profiles or (each.whole and target.settings.gpus.charge_whole)]
    ):
        is_due = any(each.model == flavor.node_labels.get(target.settings.gpus.node_label) for each in target.gpu_nodes)
        yield fault(
            f"no schedulable Node with slices has the nodeLabels of flavor {flavor.name}, so its jobs stay Pending",
            f"give the Nodes their model's label; {WRITE_LABELS}"
            if is_due
            else f"bring its Nodes back; `kubectl describe clusterqueue {queue.name}` has what the controller says"
            if queue.name in target.followed
            else "correct its nodeLabels, or take its quota away until there are such Nodes",
            [f"{key}: {value}" for key, value in flavor.node_labels.items()],
        )
    elif flavor.is_topology_aware:
        counts = {target.settings.quota_resource} | (queue.counts & flavor.usable)
        missing = sorted(name for name in counts if not any(node.offers(name) for node in nodes))
        summary = f"flavor {flavor.name} is topology-aware, so it admits no job that counts what its Nodes do not offer"
        if advertised := [name for name in missing if not name.startswith(NVIDIA_SLICE)]:
            yield fault(f"{summary}: {listed(advertised)}", ADVERTISE, snippet={"advertise": True})
        if caps := [name for name in missing if name.startswith(NVIDIA_SLICE)]:
            where = f"the annotation {CAPS} of " * (queue.name in target.followed)
            yield fault(f"{summary}: {listed(caps)}", f"take that cap out of {where}ClusterQueue {queue.name}")
