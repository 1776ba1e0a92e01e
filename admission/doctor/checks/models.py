"""`gpus.models` against the Nodes, and the flavors against both."""

from collections import defaultdict
from collections.abc import Iterator

from admission.doctor.checks.nodes import ADVERTISE
from admission.doctor.findings import Finding, fault, ok, warning
from admission.doctor.gpu_nodes import Node
from admission.doctor.queues import Flavor, Queue
from admission.doctor.target import Target, nested
from admission.output.wording import listed
from handlers.gpu.cards import CARDS
from handlers.gpu.profile import Profile
from handlers.kube.names import NVIDIA_SLICE
from handlers.kube.unstructured import Json

_SET = "set this in slicetoll's settings, and install again:"


def models(target: Target) -> Iterator[Finding]:
    if not target.gpu_nodes:
        return  # a manager, or a cluster that the check `nodes` faults
    by_model: dict[str, list[Node]] = defaultdict(list)
    for node in target.gpu_nodes:
        by_model[node.labels.get(target.settings.gpus.node_label, "")].append(node)
    offered = {model: _plain({p for node in nodes for p in node.profiles}) for model, nodes in by_model.items()}
    if target.context.models:
        findings = [*_unlisted(target, by_model, offered), *_absent(target, offered), *_mistaken(target, offered)]
        yield from findings or [ok(f"gpus.models matches the Nodes: {listed(sorted(offered))}")]
    elif len({frozenset(profiles) for model, profiles in offered.items() if model}) > 1:
        summary = "the GPU models have different profiles, so Kueue may admit a job to one that lacks its slice"
        yield warning(summary, _SET, sorted(filter(None, offered)), _suggestion(offered))


def _plain(profiles: set[Profile]) -> set[Profile]:
    """Without suffixed profiles and compute instances, which tell no card from another."""
    return {profile for profile in profiles if not profile.has_suffix and "c." not in profile.name}


def _suggestion(offered: dict[str, set[Profile]]) -> Json:
    def card(model: str) -> object:
        fitting = [name for name, card in CARDS.items() if offered[model] <= card.profiles.keys()]
        # An A100 and an H100 of 80 GB have the same profiles, so the label decides.
        named = [name for name in fitting if name.partition("-")[0] in model.lower()]
        if named or len(fitting) == 1:
            return (named or fitting)[0]
        return {profile.name: None for profile in sorted(offered[model])}

    return nested("gpus.models", {model: card(model) for model in sorted(offered) if model})


def _unlisted(target: Target, by_model: dict[str, list[Node]], offered: dict[str, set[Profile]]) -> Iterator[Finding]:
    label, known = target.settings.gpus.node_label, target.context.models
    report = fault if known.keys().isdisjoint(offered) else warning
    if "" in by_model:
        yield report(
            f"some Nodes with slices lack the label {label}: {listed(node.name for node in by_model[''])}",
            "run NVIDIA's gpu-feature-discovery, or name the label that tells models apart in gpus.nodeLabel",
        )
    if unlisted := {model: profiles for model, profiles in offered.items() if model and model not in known}:
        yield report(
            "some Nodes have a model that gpus.models does not list, so no job is admitted to its flavor",
            "add this to slicetoll's settings, and install again:",
            [f"{model}: {listed(node.name for node in by_model[model])}" for model in sorted(unlisted)],
            _suggestion(unlisted),
        )


def _absent(target: Target, offered: dict[str, set[Profile]]) -> Iterator[Finding]:
    is_manager = any(queue.dispatches for queue in target.gpu_queues)  # it lists its workers' models too
    if not is_manager and (absent := sorted(target.context.models.keys() - offered.keys())):
        yield warning(
            f"no schedulable Node with slices is a {listed(absent)}, so jobs that only that can serve wait",
            "take it out of gpus.models, unless such Nodes come and go",
        )


def _mistaken(target: Target, offered: dict[str, set[Profile]]) -> Iterator[Finding]:
    """A table may leave profiles out, and a card that is cut already offers only some. Both at once is another card."""
    for model, card in target.context.models.items():
        known, real = _plain({*card.profiles}), offered.get(model, set())
        if real - known and known - real:
            names = (listed(sorted(profile.name for profile in each)) for each in (known - real, real - known))
            summary = "gpus.models says that {} has {}, but its Nodes offer {}".format(model, *names)
            yield fault(summary, _SET, snippet=_suggestion({model: real}))


def flavors(target: Target) -> Iterator[Finding]:
    used = [(queue, flavor) for queue in target.gpu_queues for flavor in queue.flavors_with(target.quota_names)]
    if not used:
        return
    found = (finding for pair in used for judge in (_model, _nodes) for finding in judge(target, *pair))
    findings = [*{finding.summary: finding for finding in found}.values()]  # queues share flavors
    names = sorted({flavor.name for _, flavor in used})
    yield from findings or [ok(f"the flavors with quota for slices fit the Nodes and the settings: {listed(names)}")]


def _model(target: Target, queue: Queue, flavor: Flavor) -> Iterator[Finding]:
    """Kueue reads a Workload's affinity only for the labels that its flavors have."""
    label, known = target.settings.gpus.node_label, sorted(target.context.models)
    if known and label in flavor.node_labels and flavor.node_labels[label] not in known:
        yield fault(
            f"flavor {flavor.name} is for {flavor.node_labels[label]}, which gpus.models does not list,"
            " so no job with slices is admitted to it",
            f"list that model, or make its nodeLabels name one of {listed(known)}",
        )
    # A manager's flavor may stand for all its workers, whose own flavors then choose.
    elif len(known) > 1 and label not in flavor.node_labels and not queue.dispatches:
        present = {node.labels.get(label) for node in target.gpu_nodes if node.has_labels(flavor.node_labels)}
        yield fault(
            f"flavor {flavor.name} names no GPU model, so Kueue admits jobs to it whose slices its Nodes lack",
            "make one ResourceFlavor for each model, as `slicetoll queues` prints them, each with its label:",
            snippet={"spec": {"nodeLabels": {label: next((m for m in known if m in present), known[0])}}},
        )


def _nodes(target: Target, queue: Queue, flavor: Flavor) -> Iterator[Finding]:
    if queue.dispatches or not target.gpu_nodes:
        return
    if not (nodes := [node for node in target.gpu_nodes if node.has_labels(flavor.node_labels)]):
        yield fault(
            f"no schedulable Node with slices has the nodeLabels of flavor {flavor.name}, so its jobs stay Pending",
            "correct its nodeLabels, or take its quota away until there are such Nodes",
            [f"{key}: {value}" for key, value in flavor.node_labels.items()],
        )
    elif flavor.is_topology_aware:
        counts = {target.settings.quota_resource} | (queue.counts & flavor.usable)
        missing = sorted(name for name in counts if not any(name in node.resources for node in nodes))
        summary = f"flavor {flavor.name} is topology-aware, so it admits no job that counts what its Nodes do not offer"
        if advertised := [name for name in missing if not name.startswith(NVIDIA_SLICE)]:
            yield fault(f"{summary}: {listed(advertised)}", ADVERTISE, snippet={"advertise": True})
        if caps := [name for name in missing if name.startswith(NVIDIA_SLICE)]:
            yield fault(f"{summary}: {listed(caps)}", f"take that cap out of ClusterQueue {queue.name}")
