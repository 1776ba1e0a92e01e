"""NVIDIA's DRA driver: its version, whether it alone hands out the cards, and the rules that taint its devices."""

import re
from collections.abc import Iterator

from admission.diagnosis.checks.kueue_version import parse_version, tag_of
from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import DAEMON_SETS, TAINT_RULES
from admission.output.wording import listed

_IMAGE = re.compile(r"(^|/)(k8s-dra-driver-gpu|dra-driver-nvidia-gpu)[:@]")
_AMPERE = re.compile(r"\bA(30|[18]00)\b")
_FIRST_BY_YEAR, _FIRST_DYNAMIC = 25, (25, 12)
"""The driver was numbered by year up to v25.12, which brought DynamicMIG. Then came v0.4.0."""
_UPGRADE = "upgrade NVIDIA's DRA driver to v0.4.0 or newer; the numbering started again after v25.12"


def driver(snapshot: Snapshot) -> Iterator[Finding]:
    if not snapshot.context.backend.uses_claims or not snapshot.is_on_dra:
        return
    findings = [*_device_plugin(snapshot), *_too_old(snapshot), *_rules(snapshot)]
    yield from findings or [ok("the DRA driver alone hands out its cards")]


def _device_plugin(snapshot: Snapshot) -> Iterator[Finding]:
    if twice := [each.node.name for each in snapshot.inventory.nodes if each.is_handed_out_twice]:
        yield fault(
            f"a device plugin hands out the same cards as the DRA driver on {listed(twice)}, so two Pods can get one",
            "turn NVIDIA's device plugin off there, as the Node label nvidia.com/gpu.deploy.device-plugin=false does"
            " under the GPU Operator",
        )


def _too_old(snapshot: Snapshot) -> Iterator[Finding]:
    images = {image for images in snapshot.known(DAEMON_SETS).values() for image in images if _IMAGE.search(image)}
    whole = (gpu for each in snapshot.inventory.nodes for gpu in each.gpus if gpu.devices and not gpu.is_on_demand)
    ampere = sorted({gpu.product for gpu in whole if _AMPERE.search(gpu.product)})
    for tag in sorted(map(tag_of, images)):
        if not (version := parse_version(tag)) or version.major != _FIRST_BY_YEAR:
            continue
        if version[:2] < _FIRST_DYNAMIC:
            yield warning(f"NVIDIA's DRA driver is {tag}, which cannot cut slices as Pods ask", _UPGRADE)
        elif ampere:
            yield warning(f"NVIDIA's DRA driver is {tag}, which cannot cut {listed(ampere)} as Pods ask", _UPGRADE)


def _rules(snapshot: Snapshot) -> Iterator[Finding]:
    rules = snapshot.items(TAINT_RULES).items()
    if names := [name for (_, name), rule in rules if rule.taint and rule.has_expressions]:
        yield fault(
            f"DeviceTaintRule {listed(names)} selects by CEL, so its cards still count, and jobs for them will wait",
            "select them by `pool` and `device` instead, as Kubernetes 1.35 requires",
        )
