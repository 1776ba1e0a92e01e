"""A template and the GPU models: where its Pods can go, and which profiles answer its requests for memory."""

from collections.abc import Callable, Mapping

from handlers.core.refusal import Reason, Refused
from handlers.core.request.catalog import Catalog
from handlers.core.template.template import Template
from handlers.gpu.cards import GIB, Card
from handlers.gpu.fallback import MOST_ALTERNATIVES, Choice
from handlers.gpu.models import can_serve, cheapest, cost, has_memory, nearest, usable_memory
from handlers.gpu.profile import Profile
from handlers.gpu.request import SliceRequest, SliceRequests
from handlers.kube.names import GPU_MEMORY
from handlers.kube.quantity import format_bytes
from handlers.kube.selectors import affinity_allows, selector_allows

OwnModels = Callable[[], set[str]]
"""Gives the models of the team's queue. It is called only if that matters, since it may cost an API call."""


def reachable_models(template: Template, catalog: Catalog) -> dict[str, Card]:
    """The models that the user's own node selector and affinity leave."""
    spec, label = template.pod_spec, catalog.settings.gpus.node_label
    if "nodeSelector" not in spec and "affinity" not in spec:
        return dict(catalog.models)
    # An admitted job's selector holds its flavor's labels, which Kueue takes out before it admits the job again.
    is_admitted = template.is_admitted
    return {
        name: card
        for name, card in catalog.models.items()
        if affinity_allows(spec, label, name) and (is_admitted or selector_allows(spec, label, name))
    }


def serving_models(models: Mapping[str, Card], requests: list[SliceRequest]) -> list[str]:
    return sorted(name for name, card in models.items() if can_serve(card, requests))


def check_served(template: Template, requests: SliceRequests, catalog: Catalog) -> None:
    """Kueue would admit a Pod that no model can serve, perhaps by preempting others, and it would wait for ever."""
    models = reachable_models(template, catalog)
    if serving_models(models, [*requests.values()]):
        return
    path = template.path()
    if elsewhere := serving_models(catalog.models, [*requests.values()]):
        cause = f"its node selector or affinity rules out every GPU model that has its slices: {', '.join(elsewhere)}"
        raise Refused(Reason.NO_MODEL, path, cause, "allow one of those" + _instead(requests, models, catalog))
    for container in template.containers:
        if (request := requests.get(container.name)) and not serving_models(catalog.models, [request]):
            wanted = " or ".join(" with ".join(p.name for p in slices) for slices in request.alternatives)
            remedy = "ask for a profile that exists" + _instead({container.name: request}, models, catalog)
            raise Refused(Reason.NO_MODEL, container.path(), f"no GPU model here has {wanted}", remedy)
    cause = "its containers ask for slices of different GPU models, and a Pod runs on one Node"
    raise Refused(Reason.NO_MODEL, path, cause, "ask for profiles of one model" + _instead(requests, models, catalog))


def _instead(requests: SliceRequests, models: Mapping[str, Card], catalog: Catalog) -> str:
    offered = {p: name for name, card in sorted(models.items()) for p in card.profiles if catalog.is_allowed(p)}
    wanted = [profile for request in requests.values() for profile in request.slices]
    missing = next((profile for profile in wanted if profile not in offered), wanted[0])
    near = [f"{profile.name} ({offered[profile]})" for profile in nearest(missing, offered)]
    return f"; the nearest to {missing.name} are {', '.join(near)}" if near else ""


def choose_profiles(template: Template, requests: SliceRequests, catalog: Catalog, own_models: OwnModels) -> None:
    """Give each request for memory that has no profile yet the cheapest, such that one model serves the whole Pod."""
    open_ = {name: request for name, request in requests.items() if not request.slices}
    settled = [request for request in requests.values() if request.slices]
    # A model that cannot serve the Pod is still tried last, so that `check_served` says why.
    models = reachable_models(template, catalog) or catalog.models
    cards = [card for card in models.values() if can_serve(card, settled)] or [*models.values()]
    if catalog.backend.has_fallbacks:
        sizes = usable_memory(models.values(), catalog.is_allowed, max)
        answers = _answers(cards, sizes, open_)
    else:  # only the first choice is used, so it must be one that the queue can give
        own = own_models() if len(models) > 1 else set()
        own_cards = [card for name, card in models.items() if name in own and can_serve(card, settled)]
        sizes, own_sizes = (usable_memory(each, catalog.is_allowed, min) for each in (models.values(), own_cards))
        answers = _answers(own_cards, own_sizes, open_) or _answers(cards, sizes, open_)
    if not answers:
        raise _too_much(template, open_, sizes, catalog)
    answers.sort(key=lambda profiles: ([sum(each) for each in zip(*map(cost, profiles), strict=True)], profiles))
    for index, request in enumerate(open_.values()):
        request.slices = {answers[0][index]: request.wanted}
        if catalog.backend.has_fallbacks and len(models) > 1:
            _list_alternatives(request, [profiles[index] for profiles in answers], models)
        if catalog.backend.has_fallbacks and catalog.found:
            request.checks_memory = True  # a Node with smaller slices under the same names may join at any time


def _list_alternatives(request: SliceRequest, profiles: list[Profile], models: Mapping[str, Card]) -> None:
    """The cheapest comes first, so that a card that has several of them gives its own answer."""
    listed = sorted([*dict.fromkeys(profiles)][:MOST_ALTERNATIVES], key=cost)
    request.slices = {listed[0]: request.wanted}
    request.fallbacks = tuple(Choice(profile, request.wanted) for profile in listed[1:])
    request.checks_memory = any(
        profile in card.profiles and not has_memory(card, profile, request.memory)
        for card in models.values()
        for profile in listed
    )


def _answers(cards: list[Card], sizes: dict[Profile, int], requests: SliceRequests) -> list[list[Profile]]:
    """For each card that can serve them all, one profile for each request."""
    chosen = ([p for request in requests.values() if (p := cheapest(card, sizes, request.memory))] for card in cards)
    return [profiles for profiles in chosen if len(profiles) == len(requests)]


def _too_much(template: Template, requests: SliceRequests, sizes: dict[Profile, int], catalog: Catalog) -> Refused:
    name = max(requests, key=lambda name: requests[name].memory)
    path = next(container for container in template.containers if container.name == name).path("limits", GPU_MEMORY)
    by_profile = "ask for a profile, such as nvidia.com/mig-1g.10gb: 1"
    if not catalog.models:
        cause = "slicetoll cannot choose a slice, since it knows no GPU model here"
        return Refused(Reason.NO_MODEL, path, cause, f"{by_profile}, or have an administrator list gpus.models")
    cause = f"no slice here is known to have {format_bytes(requests[name].memory)} of usable memory"
    if not any(sizes.values()):
        return Refused(Reason.NO_MODEL, path, cause, by_profile)
    largest = max(sizes, key=lambda profile: sizes[profile])
    most = int(sizes[largest] / GIB * 100 + 1e-6) / 100
    remedy = f"the largest is {largest.name}, so ask for at most {GPU_MEMORY}: {most:g}Gi"
    return Refused(Reason.NO_MODEL, path, cause, remedy)


def choose_again(template: Template, requests: SliceRequests, catalog: Catalog, own_models: OwnModels) -> None:
    """Drop the profiles that were chosen for requests by memory, and choose anew."""
    if by_memory := {
        name: SliceRequest({}, (), each.memory, wanted=each.count) for name, each in requests.items() if each.memory
    }:
        requests |= by_memory
        choose_profiles(template, requests, catalog, own_models)
