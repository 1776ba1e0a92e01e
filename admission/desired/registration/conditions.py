"""Match conditions: CEL that keeps from us every request that we would leave alone, as far as CEL can tell.

The webhook fails closed, so whatever matches is blocked while it is down. An expression that fails to evaluate
blocks the request too, so each must hold for objects of any shape: validation runs after us.
e2e/test_conditions.py checks that they let through all that the rules would act on.

The API server evaluates every condition of a webhook, even after one that is false. So each webhook has one, which
starts with the terms that are cheapest for work without a GPU. `python -m e2e.bench.conditions` measures that.
"""

from collections.abc import Callable

from admission.desired.registration.cel import Pattern, all_of, any_of, differs_at, exists, has_key, literal, select
from handlers import Kind, Settings
from handlers.backends import BACKENDS
from handlers.backends.claims import PREFIX
from handlers.backends.placeholders import CLAIM_LABEL, PLACEHOLDER
from handlers.core.template.kind import PodTemplates
from handlers.core.template.template import OWNED_ANNOTATIONS
from handlers.kinds.spark import SPARK_APPLICATION
from handlers.kinds.trainjob import TRAIN_JOB
from handlers.kube.names import (
    DAS_SLICE,
    DEFAULT_SCHEDULER,
    DEVICE_CLASS_RESOURCE,
    ELASTIC,
    FIELD_MANAGER,
    GPU_MEMORY,
    HIDDEN_CLAIMS,
    HOLDS,
    LAST_APPLIED,
    MULTIKUEUE_ORIGIN,
    NVIDIA_SLICE,
    OUR_DOMAIN,
    POD_SET,
    QUEUE,
    RECORD,
    RECORD_ENV,
    REPLACEMENT_FOR,
    RUNTIME_CLASS,
    SCHEDULER,
    SPARK_ROLE,
    WHOLE_GPU,
)
from handlers.kube.unstructured import Keys

_CREATE = "request.operation == 'CREATE'"
_NOT_BEING_DELETED = "!oldObject.?metadata.?deletionTimestamp.hasValue()"
_CONTAINER_LISTS = ("containers", "initContainers")
_LABELS, _ANNOTATIONS = ("metadata", "labels"), ("metadata", "annotations")
_BOTH = ("object", "oldObject")

# Taking a slice out of a manifest that is applied server-side changes nothing but managedFields.
_APPLYING = (
    "object.metadata.?managedFields.orValue([]).exists(m, m.?operation.orValue('') == 'Apply'"
    " && m.?manager == request.?options.?fieldManager) && object.metadata.?finalizers == oldObject.metadata.?finalizers"
)
# Helm's patch that takes a slice out changes nothing at all, and its user must be told.
_BY_HELM = "request.?options.?fieldManager.orValue('').startsWith('helm')"
# The controller has a waiting Workload counted again by a patch that changes nothing.
_BY_CONTROLLER = f"request.?options.?fieldManager.orValue('') == '{FIELD_MANAGER}'"


def match_conditions(
    kind: Kind, settings: Settings, kueue_namespace: str, in_scope: bool = True
) -> list[dict[str, str]]:
    """`in_scope` is false for the namespaces outside `managedNamespaceSelector`."""
    if kind.stage == "reservation":
        terms = [any_of([all_of(_of_workloads(kind, settings)), _is_elastic_copy()])]
    elif kind.stage == "claim":
        terms = [_CREATE, f"{select('object', (*_LABELS, CLAIM_LABEL))}.hasValue()"]
    elif kind.stage == "pod":
        terms = _of_pods(kind, settings)
    else:
        terms = _of_templates(kind, settings, kueue_namespace, in_scope)
    return [{"name": "needs-a-review", "expression": all_of(terms)}]


def _is_new_or(*of_update: str) -> str:
    return any_of([_CREATE, all_of([_NOT_BEING_DELETED, *of_update])])


def _of_templates(kind: Kind, settings: Settings, kueue_namespace: str, in_scope: bool) -> list[str]:
    is_our_business = f"({_CREATE} ? {_on_create(kind, settings, in_scope)} : {_on_update(kind, settings, in_scope)})"
    if settings.unqueued != "allow":
        is_our_business = any_of([is_our_business, _has_slices(kind, settings, "object")])
    is_not_kueues = any_of([f"!({_is_kueue(kueue_namespace)})", *_restores_ours(kind)])
    changed = [*map(differs_at, [_LABELS, _ANNOTATIONS, ("spec",)]), _APPLYING]
    if _is_typed(kind):
        changed.append(_BY_HELM)
    return [is_our_business, _is_new_or(is_not_kueues, any_of(changed))]


def _of_workloads(kind: Kind, settings: Settings) -> list[str]:
    """Kueue's finalizers, and turning a Workload on or off, never wait for us."""
    changed = map(differs_at, [("spec", "podSets"), ("spec", "queueName"), _LABELS, _ANNOTATIONS])
    spec = ("spec", "podSets", "*", "template", "spec")
    names = [settings.quota_resource, WHOLE_GPU] if settings.gpus.charge_whole else [settings.quota_resource]
    resources = (*spec, _CONTAINER_LISTS, "*", "resources", ("limits", "requests"), tuple(names))

    def names_slices(found: str) -> str:
        return has_key(found, f"k.startsWith('{NVIDIA_SLICE}') || k == '{GPU_MEMORY}'", typed=False)

    was_charged = _any_value(kind, "oldObject", (*spec[:-1], *_ANNOTATIONS, RECORD))
    is_users = any_of(["!object.metadata.?ownerReferences.hasValue()", was_charged])
    is_prebuilt = f"{is_users} && {_any_value(kind, 'object', resources[:-1], names_slices)}"
    needs_placeholders = f"{_CREATE} && {_names_claims(kind, 'object', spec, PLACEHOLDER)}"
    is_waiting = any_of(
        ["!oldObject.?status.?admission.hasValue()", f"{differs_at(('spec', 'podSets'))} && {is_prebuilt}"]
    )
    is_no_workers_copy = any_of([f"!{select('object', (*_LABELS, MULTIKUEUE_ORIGIN))}.hasValue()", needs_placeholders])
    has_slices = [
        _any_value(kind, "object", resources),
        _any_value(kind, "object", (*spec, "overhead", (settings.quota_resource, *names[1:], *HOLDS))),
        _names_claims(kind, "object", spec, "" if _prices_claims(settings) else PREFIX),
        _any_value(kind, "object", (*spec[:-1], *_ANNOTATIONS, HIDDEN_CLAIMS)),
        is_prebuilt,
    ]
    return [_is_new_or(is_waiting, any_of([_BY_CONTROLLER, *changed])), is_no_workers_copy, any_of(has_slices)]


def _is_elastic_copy() -> str:
    """A MultiKueue worker's Workload that is new or being resized, and has not been let shrink yet."""
    origin = select("object", (*_LABELS, MULTIKUEUE_ORIGIN))
    elastic, replaces = (select("object", (*_ANNOTATIONS, name)) for name in (ELASTIC, REPLACEMENT_FOR))
    is_due = _is_new_or(differs_at(("spec", "podSets")))
    return all_of([f"{origin}.hasValue()", f"{elastic}.orValue('') == 'true'", f"!{replaces}.hasValue()", is_due])


def _of_pods(kind: Kind, settings: Settings) -> list[str]:
    annotations = [(*_ANNOTATIONS, name) for name in (*OWNED_ANNOTATIONS, LAST_APPLIED)]
    owned = [*annotations, *(("spec", key) for key in (*_CONTAINER_LISTS, "resourceClaims", SCHEDULER, RUNTIME_CLASS))]
    # A LimitRange's zeros are on every Pod of its namespace, and only DAS's scheduler makes anything of them.
    zeros_count = f"object.spec.?{SCHEDULER}.orValue('') != '{DEFAULT_SCHEDULER}'"
    if settings.das.scheduler_name == DEFAULT_SCHEDULER:
        zeros_count = ""
    has_slices = [
        _has_slices(kind, settings, "object", zeros_count),
        f"oldObject != null && {_has_slices(kind, settings, 'oldObject', zeros_count)}",
    ]
    if BACKENDS[settings.backend].uses_claims and settings.gpus.charge_whole:
        has_slices.append(_is_new_queued_spark_pod())
    return [any_of(has_slices), _is_new_or(any_of([*map(differs_at, owned), _APPLYING]))]


def _is_new_queued_spark_pod() -> str:
    """Spark's webhook may add its `nvidia.com/gpu` after ours, and only a webhook that was called is called again."""
    return all_of([_CREATE, *(f"{select('object', (*_LABELS, name))}.hasValue()" for name in (SPARK_ROLE, POD_SET))])


def _on_create(kind: Kind, settings: Settings, in_scope: bool) -> str:
    if kind.stage == "unqueued":
        return "false"
    exported = [_any_value(kind, "object", (*at, "annotations", RECORD)) for at in kind.pod_metadata]
    if not in_scope:
        return any_of(exported)
    managed = "true" if settings.manage_jobs_without_queue_name else _queued("object")
    routed = _queued("object") if kind.managed_by and settings.multi_kueue.enabled else None
    # A TrainJob's slices may all be in its runtime, which no condition can read.
    if routed == managed or kind is TRAIN_JOB or (kind.elastic and settings.resize.auto_elastic):
        return any_of([managed, *exported])
    charged = [f"{managed} && {_has_slices(kind, settings, 'object')}"] if settings.unqueued == "allow" else []
    return any_of([*filter(None, [routed]), *charged, *exported])


def _on_update(kind: Kind, settings: Settings, in_scope: bool) -> str:
    # A child, or a Job that lost its label, keeps its charge.
    terms = [_any_value(kind, "oldObject", pattern) for pattern in _annotation_patterns(kind)]
    if not terms and kind.parts:  # too irregular to look into
        terms.append(differs_at(("spec",)))
    if in_scope and kind.stage != "unqueued":
        managed = "true" if settings.manage_jobs_without_queue_name else any_of(map(_queued, _BOTH))
        if not kind.suspend and not kind.managed_by:  # no rule but the charge applies
            managed += " && " + any_of(_has_slices(kind, settings, root) for root in _BOTH)
        terms.insert(0, managed)
    elif kind.managed_by:  # the field is immutable, and a manifest lacks it
        terms.append(f"{select('oldObject', kind.managed_by.path)} != {select('object', kind.managed_by.path)}")
    return any_of(terms)


def _is_kueue(namespace: str) -> str:
    """Kueue's chart puts the release's name in front of the account's."""
    account, user = literal(f"system:serviceaccount:{namespace}:"), "request.userInfo.username"
    return f"{user}.startsWith({account}) && {user}.endsWith('controller-manager')"


def _restores_ours(kind: Kind) -> list[str]:
    """To stop a job, Kueue puts back its Workload's annotations, which are out of date if the request has changed."""
    if not kind.suspend or kind.frozen:
        return []
    return [differs_at((*at, "annotations", name)) for at in kind.pod_metadata for name in OWNED_ANNOTATIONS]


def _has_slices(kind: Kind, settings: Settings, root: str, zeros_count: str = "") -> str:
    """CEL for whether `root` may ask for a slice. If the CEL `zeros_count` is given, a 0 counts only where it holds."""
    parts = [part for part in kind.parts if isinstance(part, PodTemplates)]
    if len(parts) < len(kind.parts) and kind not in (TRAIN_JOB, SPARK_APPLICATION):
        return "true"  # too irregular to look into
    ours = _names_gpu(settings)

    def holds_ours(found: str) -> str:
        counts = f" && ({found}.value()[k] != '0' || {zeros_count})" if zeros_count else ""
        return has_key(found, ours + counts, typed=_is_typed(kind))

    def is_marked(container: str) -> str:
        marks = [_any_value(kind, container, ("resources", ("limits", "requests")), holds_ours)]
        if kind.stage == "pod":  # a TrainJob's record travels in the environment
            marks.append(_any_value(kind, container, ("env", "*"), lambda each: f"{each}.name == '{RECORD_ENV}'"))
        return " || ".join(marks)

    terms = [_any_value(kind, root, pattern) for pattern in _annotation_patterns(kind)]
    if kind is TRAIN_JOB:
        resources = ("spec", "trainer", "resourcesPerNode", ("limits", "requests"))
        terms.append(_any_value(kind, root, resources, holds_ours))
    if kind is SPARK_APPLICATION:
        role = ("spec", ("driver", "executor"))
        terms += [
            _any_value(kind, root, (*role, "gpu")),
            _any_value(kind, root, (*role, ("sidecars", "initContainers"), "*"), is_marked),
            _any_value(kind, root, (*role, "template", "spec", _CONTAINER_LISTS, "*"), is_marked),
            _any_value(kind, root, (*role, "template", "spec", "resourceClaims")),
            _any_value(kind, root, (*role, "template", *_ANNOTATIONS, OWNED_ANNOTATIONS)),
        ]
    for part in parts:
        spec = (*part.at, *part.layout.spec)
        terms += [
            _any_value(kind, root, (*spec, _CONTAINER_LISTS, "*"), is_marked),
            _any_value(kind, root, (*spec, "resourceClaims"))
            if _reads_claims(settings)
            else _names_claims(kind, root, spec, PREFIX),
        ]
    return any_of(terms)


def _names_gpu(settings: Settings) -> str:
    """Whether the resource `k` is ours to judge. CPU and memory are told apart by the first term."""
    classes = ", ".join(
        literal(DEVICE_CLASS_RESOURCE + name) for name in (settings.dra.device_class_name, settings.dra.driver)
    )
    terms = [
        f"k in [{literal(settings.quota_resource)}, {classes}]",
        *(f"k.contains('{prefix}')" for prefix in (NVIDIA_SLICE, DAS_SLICE)),
        f"k.startsWith('{OUR_DOMAIN}')",
        f"k.startsWith('{WHOLE_GPU}')" + ("" if settings.gpus.charge_whole else f" && k != '{WHOLE_GPU}'"),
        f"k.startsWith('{DEVICE_CLASS_RESOURCE}') && k.endsWith('nvidia.com')",
    ]
    return f"k.contains('/') && {any_of(terms)}"


def _prices_claims(settings: Settings) -> bool:
    return BACKENDS[settings.backend].uses_claims and settings.dra.price_user_templates


def _reads_claims(settings: Settings) -> bool:
    """Whether every claim is sent to us. Only its template tells whether it is for a GPU, and CEL cannot read that."""
    return _prices_claims(settings) or (BACKENDS[settings.backend].uses_claims and settings.unqueued != "allow")


def _names_claims(kind: Kind, root: str, spec: Keys, prefix: str) -> str:
    def is_ours(name: str) -> str:
        return f"[dyn({name}.orValue(0))].exists(n, type(n) == string && n.startsWith('{prefix}'))"

    return _any_value(kind, root, (*spec, "resourceClaims", "*", "resourceClaimTemplateName"), is_ours)


def _annotation_patterns(kind: Kind) -> list[Pattern]:
    return [(*at, "annotations", OWNED_ANNOTATIONS) for at in kind.pod_metadata]


def _queued(root: str) -> str:
    return f"{select(root, (*_LABELS, QUEUE))}.orValue('') != ''"


def _is_typed(kind: Kind) -> bool:
    """The API server has decoded its own kinds into their types. A custom resource may hold anything anywhere."""
    return kind.group in ("", "apps", "batch")


def _any_value(kind: Kind, root: str, pattern: Pattern, test: Callable[[str], str] = "{}.hasValue()".format) -> str:
    return exists(root, pattern, test, typed=_is_typed(kind))
