"""What the cluster's MutatingWebhookConfigurations say about us, Kueue and DAS."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from admission.cluster.reader import WEBHOOK_CONFIGURATIONS
from admission.desired.registration.stored import DIGEST, ESSENTIAL
from admission.desired.registration.webhooks import NAME, configuration
from admission.diagnosis.findings import Finding, fault, ok, warning
from admission.diagnosis.target import Target
from admission.output.wording import listed
from handlers.kube.objects import name_of
from handlers.kube.unstructured import Json, dig, text

_CONTROLLERS = "slicetoll-webhooks"
_REGISTER = "apply the output of `slicetoll manifests` for the server's settings"
# The output of `slicetoll manifests` would be a second registration, for the sidecar's Service.
_BY_CONTROLLER = (
    f"run `kubectl annotate mutatingwebhookconfiguration {_CONTROLLERS} {DIGEST}-`, and slicetoll's controller writes"
    " them again; if it does not, read its log"
)

# These an administrator, or a cloud's own controller, may have a reason to change.
_TUNABLE = ("failurePolicy", "reinvocationPolicy", "namespaceSelector", "objectSelector")


def registered(target: Target) -> Iterator[Finding]:
    found = target.registration
    if not found.ours and target.snapshot.find(WEBHOOK_CONFIGURATIONS, _CONTROLLERS):
        yield fault(
            f"{_CONTROLLERS} has no webhooks yet", "see the log of deployment/slicetoll-controller, which writes them"
        )
    elif not found.ours:
        yield fault(
            "slicetoll has no MutatingWebhookConfiguration",
            "install slicetoll, in the same way as before if it was installed",
        )
    elif len(found.ours) > 1:
        yield fault(
            f"slicetoll is registered more than once: {listed(map(name_of, found.ours))}",
            "keep the one that sorts last, and `kubectl delete mutatingwebhookconfiguration` the rest",
        )
    else:
        yield ok(f"MutatingWebhookConfiguration {name_of(found.ours[0])} has {len(found.webhooks)} webhooks")


def order(target: Target) -> Iterator[Finding]:
    found = target.registration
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
            f"apply the output of `slicetoll manifests --name {later}`, then delete {ours}",
        )


def rules(target: Target) -> Iterator[Finding]:
    found = target.registration
    if not found.ours:
        return
    expected = configuration(target.context, namespace=found.namespace, kueue_namespace=found.kueue_namespace)
    wanted = {webhook["name"]: webhook for webhook in expected["webhooks"]}
    stored = {webhook["name"]: webhook for webhook in found.webhooks}
    both = [name for name in wanted if name in stored]

    def differing(fields: tuple[str, ...]) -> dict[str, list[str]]:
        return {
            f"other {field}": [n for n in both if (stored[n].get(field) or None) != wanted[n].get(field)]
            for field in fields
        }

    wrong = _listed(
        {
            "missing": [name for name in wanted if name not in stored],
            "not in the settings": [name for name in stored if name not in wanted],
            "other path": [name for name in both if not _route(stored[name]).endswith(_route(wanted[name]))],
            **differing(ESSENTIAL),
        }
    )
    tuned = _listed(differing(_TUNABLE))
    remedy = _BY_CONTROLLER if name_of(found.ours[-1]) == _CONTROLLERS else _REGISTER
    if wrong:
        yield fault("the webhooks are not those for these settings and this version", remedy, wrong + tuned)
    elif tuned:
        yield warning("the webhooks have been changed", f"unless that is on purpose, {remedy}", tuned)
    else:
        yield ok("the webhooks match the settings")


def alone(target: Target) -> Iterator[Finding]:
    found = target.registration
    if not found.das:
        yield ok("the DAS webhook is not registered")
        return
    # An audit changes nothing, so it may run beside DAS.
    yield target.fault_unless_auditing(
        f"the DAS webhook is registered too ({listed(map(name_of, found.das))}), and rewrites the same requests",
        "remove it before slicetoll enforces: see docs/migrating-from-das.md",
    )


def _route(webhook: Json) -> str:
    client = dig(webhook, "clientConfig")
    return text(client, "service", "path") or urlsplit(text(client, "url")).path


def _listed(names_by_cause: dict[str, list[str]]) -> list[str]:
    return [f"{cause}: {listed(names)}" for cause, names in names_by_cause.items() if names]
