"""Whether Kueue's `waitForPodsReady` takes quota back from a Workload whose Pods find no place on a card."""

import re
from collections.abc import Iterator

from admission.diagnosis.checks.kueue_version import parse_version, tag_of
from admission.diagnosis.findings import Finding, ok, warning
from admission.inventory.kueue_config import KueueConfig
from admission.inventory.snapshot import Snapshot
from handlers.kube.unstructured import dig, mapping, text

_GATE = "DisableWaitForPodsReady"
_GATE_FLAG = re.compile(rf"\b{_GATE}=(?:true|t|1)\b", re.IGNORECASE)
_DEFAULT_SINCE, _DEFAULT_TIMEOUT = (0, 19), "30m"
_OFF = "waitForPodsReady is off, so a Workload whose Pods find no place on a card holds its quota for ever"


def pods_ready(snapshot: Snapshot) -> Iterator[Finding]:
    if not (kueue := snapshot.kueue):
        return
    settings = mapping(kueue.data, "waitForPodsReady")
    timeout = text(settings, "timeout") or _DEFAULT_TIMEOUT
    # In the older form of the Configuration it is off unless enabled, and then blocks admission unless told not to.
    is_old_form = text(kueue.data, "apiVersion").endswith("/v1beta1")
    if any(map(_GATE_FLAG.search, kueue.arguments)):
        yield warning(_OFF, f"take {_GATE} out of Kueue's --feature-gates")
    elif dig(kueue.data, "featureGates", _GATE) is True:
        yield warning(_OFF, kueue.remedy, snippet={"featureGates": {_GATE: False}})
    elif is_old_form and settings.get("enable") is not True:
        yield warning(_OFF, kueue.remedy, snippet={"waitForPodsReady": {"enable": True, "blockAdmission": False}})
    elif not settings and _is_off_by_default(kueue):
        yield warning(_OFF, kueue.remedy, snippet={"waitForPodsReady": {"timeout": _DEFAULT_TIMEOUT}})
    elif settings.get("blockAdmission", is_old_form) is True:
        yield warning(
            f"with blockAdmission, one Pod that finds no place on a card stops every queue for {timeout}",
            kueue.remedy,
            snippet={"waitForPodsReady": {"blockAdmission": False}},
        )
    else:
        yield ok(f"a Workload whose Pods are not ready after {timeout} gives its quota back")


def _is_off_by_default(kueue: KueueConfig) -> bool:
    version = parse_version(tag_of(kueue.image))
    return version is not None and version[:2] < _DEFAULT_SINCE
