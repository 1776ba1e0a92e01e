"""What the cluster's MutatingWebhookConfigurations say about us, Kueue and DAS."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from admission.desired.registration.multikueue import holds_back, without_multikueue
from admission.desired.registration.stored import DIGEST, ESSENTIAL, is_in_step
from admission.desired.registration.webhooks import NAME, configuration
from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.diagnosis.views import fault_unless_auditing
from admission.inventory.snapshot import Snapshot
from admission.inventory.sources import ADMISSION_CHECKS, WEBHOOK_CONFIGURATIONS
from admission.inventory.webhooks import Webhooks
from admission.output.wording import listed
from handlers.kube.names import MULTIKUEUE
from handlers.kube.objects import name_of
from handlers.kube.unstructured import Json, dig, text

_KEPT = "-webhooks"
"""Ends the name of a configuration that the controller keeps."""

# These an administrator, or a cloud's own controller, may have a reason to change.
_TUNABLE = ("failurePolicy", "reinvocationPolicy", "namespaceSelector", "objectSelector")


def registered(snapshot: Snapshot) -> Iterator[Finding]:
    found = snapshot.webhooks
    if not found.ours and ("", NAME + _KEPT) in snapshot.items(WEBHOOK_CONFIGURATIONS):
        yield fault(
            f"{NAME}{_KEPT} has no webhooks yet", "see the log of deployment/slicetoll-controller, which writes them"
        )
    elif not found.ours:
        yield fault(
            "slicetoll has no MutatingWebhookConfiguration",
            "install slicetoll, in the same way as before if it was installed",
        )
    elif len(found.ours) > 1:
        names = [name_of(each) for each in found.ours]
        best = max(found.ours, key=lambda each: (_is_kept(each), name_of(each)))
        others = [name_of(each) for each in found.ours if each is not best]
        yield fault(
            f"slicetoll is registered more than once: {listed(names)}",
            f"run `kubectl delete mutatingwebhookconfiguration {' '.join(others)}`",
        )
    else:
        yield ok(f"MutatingWebhookConfiguration {name_of(found.ours[0])} has {len(found.webhooks)} webhooks")


def order(snapshot: Snapshot) -> Iterator[Finding]:
    found = snapshot.webhooks
    if not found.ours:
        return
    if not found.kueues:
        yield warning("Kueue has no MutatingWebhookConfiguration to sort after", "install Kueue")
        return
    ours, kueues = name_of(found.ours[-1]), name_of(found.kueues[-1])
    if ours > kueues:
        yield ok(f"{ours} sorts after {kueues}")
    else:
        later = NAME if kueues < NAME else f"{kueues}-{NAME}"
        yield fault(
            f"{ours} runs before {kueues}, so it misses workloads that Kueue puts in a default queue",
            _to_write_out(found, later),
        )


def rules(snapshot: Snapshot) -> Iterator[Finding]:
    found = snapshot.webhooks
    if not found.ours:
        return
    expected = configuration(snapshot.context, namespace=found.namespace, kueue_namespace=found.kueue_namespace)
    if _is_kept(found.ours[-1]) and MULTIKUEUE not in snapshot.known(ADMISSION_CHECKS).values():
        local = without_multikueue(snapshot.context, NAME, found.namespace, found.kueue_namespace)
        if holds_back(found.ours[-1]) or is_in_step(found.ours[-1], local):  # the others stay while one is expected
            expected = local
    wanted = {webhook["name"]: webhook for webhook in expected["webhooks"]}
    stored = {webhook["name"]: webhook for webhook in found.webhooks}
    both = [name for name in wanted if name in stored]

    def differing(fields: tuple[str, ...]) -> dict[str, list[str]]:
        return {
            f"other {field}": [n for n in both if (stored[n].get(field) or None) != wanted[n].get(field)]
            for field in fields
        }

    missing, extra = [n for n in wanted if n not in stored], [n for n in stored if n not in wanted]
    misrouted = [name for name in both if not _route(stored[name]).endswith(_route(wanted[name]))]
    wrong = _listed({"missing": missing, "not in the settings": extra, "other path": misrouted, **differing(ESSENTIAL)})
    tuned = _listed(differing(_TUNABLE))
    ours = name_of(found.ours[-1])
    remedy = _to_write_out(found, ours)
    if _is_kept(found.ours[-1]):
        command = f"kubectl annotate mutatingwebhookconfiguration {ours} {DIGEST}-"
        remedy = f"run `{command}`, and slicetoll's controller writes them again; if it does not, read its log"
    if wrong:
        yield fault("the webhooks are not those for these settings and this version", remedy, wrong + tuned)
    elif tuned:
        yield warning("the webhooks have been changed", f"unless that is on purpose, {remedy}", tuned)
    else:
        yield ok("the webhooks match the settings")


def alone(snapshot: Snapshot) -> Iterator[Finding]:
    found = snapshot.webhooks
    if not found.das:
        yield ok("the DAS webhook is not registered")
        return
    # An audit changes nothing, so it may run beside DAS.
    yield fault_unless_auditing(snapshot)(
        f"the DAS webhook is registered too ({listed(map(name_of, found.das))}), and rewrites the same requests",
        "before slicetoll enforces, delete that configuration, and keep DAS's operator from making it again",
    )


def _is_kept(configuration: Json) -> bool:
    return name_of(configuration).endswith(_KEPT) and bool(text(configuration, "metadata", "annotations", DIGEST))


def _to_write_out(found: Webhooks, name: str) -> str:
    """The remedy that registers the same server anew. With other flags, the webhooks would name a missing Service."""
    stored, url = found.ours[-1], urlsplit(text(found.webhooks[0], "clientConfig", "url"))
    flags = f"--name {name} --namespace {found.namespace} --kueue-namespace {found.kueue_namespace}"
    if url.netloc:
        flags += f" --url https://{url.netloc} --ca-file CA"
    printed = f"the output of `slicetoll manifests --config SETTINGS {flags}`"
    if release := text(stored, "metadata", "annotations", "meta.helm.sh/release-name"):
        remedy = f"upgrade the Helm release {release}, with {printed} in `--set-file webhooks=FILE`"
        return f"{remedy}; Helm 4 also needs `--force-conflicts`"
    if name == name_of(stored):
        return f"give {printed} to `kubectl replace -f -`"
    return f"give {printed} to `kubectl create -f -`, and then delete {name_of(stored)}"


def _route(webhook: Json) -> str:
    client = dig(webhook, "clientConfig")
    return text(client, "service", "path") or urlsplit(text(client, "url")).path


def _listed(names_by_cause: dict[str, list[str]]) -> list[str]:
    return [f"{cause}: {listed(names)}" for cause, names in names_by_cause.items() if names]
