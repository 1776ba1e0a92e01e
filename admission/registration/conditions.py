"""Match conditions: CEL that keeps from us every request that we would leave alone, as far as CEL can tell.

The webhook fails closed, so whatever matches is blocked while it is down. An expression that fails to evaluate
blocks the request too, so each must hold for objects of any shape: validation runs after us.
"""

from collections.abc import Callable

from admission.registration.cel import Pattern, any_of, exists, literal, select
from handlers import Kind, Settings
from handlers.backends.claims import PREFIX
from handlers.core.kind import PodTemplates
from handlers.core.template import OWNED_ANNOTATIONS
from handlers.kube.names import DAS_SLICE, LAST_APPLIED, NVIDIA_SLICE, QUEUE, RUNTIME_CLASS, SCHEDULER
from handlers.kube.unstructured import Keys

_CREATE = "request.operation == 'CREATE'"
_CONTAINER_LISTS = ("containers", "initContainers")

# Taking a slice out of a manifest that is applied server-side changes nothing but managedFields.
_APPLYING = (
    "object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('') == 'Apply'"
    " && m.?manager == request.?options.?fieldManager)"
)


def match_conditions(kind: Kind, settings: Settings, kueue_namespace: str) -> list[dict[str, str]]:
    if kind.stage == "reservation":
        conditions = {"has-claims": _has_claims(kind, settings)}
    elif kind.stage == "pod":
        conditions = {
            "changes-slices": any_of([_CREATE, *map(_differs, _pod_footprint()), _applying_more_than_finalizers()]),
            "has-slices": f"{_has_slices(kind, settings, 'object')} || {_has_slices(kind, settings, 'oldObject')}",
        }
    else:
        # Kueue's chart puts the release's name in front of the account's.
        account, user = literal(f"system:serviceaccount:{kueue_namespace}:"), "request.userInfo.username"
        is_kueue = f"{user}.startsWith({account}) && {user}.endsWith('controller-manager')"
        changed = map(_differs, [("spec",), ("metadata", "labels"), ("metadata", "annotations")])
        conditions = {
            "changes-something": any_of([_CREATE, *changed, _applying_more_than_finalizers()]),
            "not-kueues-update": f"{_CREATE} || !({is_kueue})",
            "is-our-business": f"{_CREATE} ? {_on_create(kind, settings)} : {_on_update(kind, settings)}",
        }
    conditions = {"not-being-deleted": "!oldObject.?metadata.?deletionTimestamp.hasValue()", **conditions}
    return [{"name": name, "expression": expression} for name, expression in conditions.items()]


def _on_create(kind: Kind, settings: Settings) -> str:
    managed = "true" if settings.manage_jobs_without_queue_name else _queued("object")
    if kind.elastic and settings.resize.auto_elastic:
        return managed
    routed = _queued("object") if kind.managed_by and settings.multi_kueue.enabled else None
    if routed == managed:
        return managed
    charged = f"{managed} && {_has_slices(kind, settings, 'object')}"
    return any_of([routed, charged]) if routed else charged


def _on_update(kind: Kind, settings: Settings) -> str:
    managed = "true" if settings.manage_jobs_without_queue_name else any_of(map(_queued, ("object", "oldObject")))
    if not kind.suspend and not kind.managed_by:  # no rule but the charge applies
        managed += " && " + any_of(_has_slices(kind, settings, root) for root in ("object", "oldObject"))
    # A child, or a Job that lost its label, keeps its charge.
    charged = [_any_value(kind, "oldObject", _our_annotations(part)) for part in _ordinary_parts(kind)]
    return any_of([managed, *(charged or [_any_value(kind, "oldObject", _our_annotations())])])


def _has_slices(kind: Kind, settings: Settings, root: str) -> str:
    parts = _ordinary_parts(kind)
    if len(parts) < len(kind.parts):
        return "true"  # too irregular to look into
    ours = f"k == {literal(settings.quota_resource)} || k.contains('{NVIDIA_SLICE}') || k.contains('{DAS_SLICE}')"

    def holds_ours(found: str) -> str:
        return f"[{found}.orValue({{}})].exists(r, type(r) == map && r.exists(k, {ours}))"

    terms = []
    for part in parts:
        resources: Pattern = (*part.at, *part.layout.spec, _CONTAINER_LISTS, "*", "resources", ("limits", "requests"))
        terms += [_any_value(kind, root, _our_annotations(part)), _any_value(kind, root, resources, holds_ours)]
    return any_of(terms)


def _ordinary_parts(kind: Kind) -> list[PodTemplates]:
    return [part for part in kind.parts if isinstance(part, PodTemplates)]


def _our_annotations(part: PodTemplates | None = None) -> Pattern:
    metadata = (*part.at, *part.layout.metadata) if part else ("metadata",)
    return (*metadata, "annotations", OWNED_ANNOTATIONS)


def _has_claims(kind: Kind, settings: Settings) -> str:
    prefix = "" if settings.dra.price_user_templates else PREFIX
    names = ("spec", "podSets", "*", "template", "spec", "resourceClaims", "*", "resourceClaimTemplateName")
    return _any_value(kind, "object", names, lambda name: f"{name}.optMap(n, n.startsWith('{prefix}')).orValue(false)")


def _pod_footprint() -> list[Keys]:
    annotations = [("metadata", "annotations", name) for name in (*OWNED_ANNOTATIONS, LAST_APPLIED)]
    return [
        *annotations,
        *(("spec", key) for key in (*_CONTAINER_LISTS, SCHEDULER, RUNTIME_CLASS)),
    ]


def _applying_more_than_finalizers() -> str:
    return f"{_APPLYING} && object.metadata.?finalizers == oldObject.metadata.?finalizers"


def _queued(root: str) -> str:
    return f"{select(root, ('metadata', 'labels', QUEUE))}.orValue('') != ''"


def _differs(keys: Keys) -> str:
    return f"{select('object', keys)} != {select('oldObject', keys)}"


def _any_value(kind: Kind, root: str, pattern: Pattern, test: Callable[[str], str] = "{}.hasValue()".format) -> str:
    # The API server has decoded its own kinds into their types. A custom resource may hold anything anywhere.
    return exists(root, pattern, test, typed=kind.group in ("", "apps", "batch"))
