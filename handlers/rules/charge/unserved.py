"""Refuse a way of asking for a GPU that nothing here could ever serve, and say what to write."""

from collections.abc import Iterator

from handlers.backends.claim_reader import read_devices
from handlers.core.refusal import Reason, Refused
from handlers.core.review import whole_gpus
from handlers.core.review.review import Review
from handlers.core.template.arithmetic import peak
from handlers.core.template.template import Container, Template
from handlers.gpu.compute import COMPUTE_RESOURCES
from handlers.gpu.profile import is_other_gpu, parse_profile
from handlers.gpu.whole import Whole
from handlers.kube.names import DEVICE_CLASS_RESOURCE, GPU_MEMORY, NVIDIA_SLICE, OUR_DOMAIN, WHOLE_GPU
from handlers.kube.quantity import parse_quantity
from handlers.kube.quoting import quoted

_BY_MEMORY = f"{GPU_MEMORY}: 18Gi"


def apply(review: Review) -> None:
    """What is stored already stays allowed, and so do its children and Pods."""
    for template in review.templates if review.is_top_level else ():
        if template.other_ways() and _is_submitted(review) and not template.pod_spec.get("nodeName"):
            _check(review, template, [*_suspects(review, template)])


def _is_submitted(review: Review) -> bool:
    return review.kind.stage != "pod" or not (review.old or review.owner)


def _suspects(review: Review, template: Template) -> Iterator[tuple[Container, str]]:
    for container, name in template.other_ways():
        if name != review.settings.quota_resource and parse_quantity(container.amounts().get(name)):
            yield container, name


def _check(review: Review, template: Template, names: list[tuple[Container, str]]) -> None:
    before = next(stored for each, stored in review.pairs if each is template)
    stored = {name for _, name in _suspects(review, before)} if before else set()
    for container, name in names:
        if name not in stored and (remedy := _instead(review, container, name)):
            cause = f"nothing here offers {quoted(name)}, so its Pods would wait for ever"
            raise Refused(Reason.NOT_OFFERED, container.path("limits", name), cause, remedy)
    if (
        review.managed
        and review.kind.stage != "unqueued"
        and WHOLE_GPU not in stored
        and (counts := template.whole_gpus())
    ):
        whole_gpus.check_served(review, template, [Whole(peak(template.containers, counts))])


def _instead(review: Review, container: Container, name: str) -> str:
    """Empty if the resource may be served."""
    amount = container.amounts()[name]
    if name.startswith(OUR_DOMAIN):
        return "" if name in COMPUTE_RESOURCES else f"write {_BY_MEMORY}, or a profile such as {NVIDIA_SLICE}1g.10gb: 1"
    if name.startswith(DEVICE_CLASS_RESOURCE):
        request = {"deviceClassName": name.removeprefix(DEVICE_CLASS_RESOURCE)}
        devices = read_devices(request, review.settings, review.facts if review.backend.uses_claims else None)
        if not devices or (review.managed and name in review.its_queue().covered):
            return ""
        example = min(devices.selection.profiles or ["1g.10gb"]).replace("+", ".")
        return f"write {WHOLE_GPU}: {amount}" if devices.may_be_whole else f"write {NVIDIA_SLICE}{example}: {amount}"
    if not is_other_gpu(name) or _may_be_offered(review, name):
        return ""
    if profile := parse_profile(name.removeprefix(NVIDIA_SLICE).removesuffix(".shared")):
        return f"write {profile.nvidia_resource}: {amount}"
    if name == f"{WHOLE_GPU}mem":  # HAMi's, in MiB
        return f"write {GPU_MEMORY}: {amount}Mi"
    return f"write {_BY_MEMORY} for a part of a GPU, or {WHOLE_GPU}: 1 for a whole one"


def _may_be_offered(review: Review, name: str) -> bool:
    if review.managed and (review.its_queue().goes_elsewhere or name in review.its_queue().covered):
        return True
    groups = whole_gpus.all_gpu_nodes(review)
    return not groups or any(name in each.others for each in groups)
