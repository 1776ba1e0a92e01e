"""The settings that decisions depend on. `make generate` copies the keys' docstrings to docs/reference.md."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from handlers.kube.names import NAMESPACE_NAME

AUTO = "auto"

_LABEL = r"[a-z0-9]([-a-z0-9]*[a-z0-9])?"
_DOMAIN = rf"{_LABEL}(\.{_LABEL})*"
_NAME = r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_FIELD = r"[A-Za-z_][-A-Za-z0-9_]*"


def _like(pattern: str, description: str) -> Meta:
    return Meta(pattern=rf"^{pattern}\Z", max_length=253, description=description)


ObjectName = Annotated[str, _like(_DOMAIN, "a lower-case DNS name, such as das-scheduler")]
OptionalName = Annotated[str, _like(f"({_DOMAIN})?", 'a lower-case DNS name, or "" for none')]
NamespaceName = Annotated[str, _like(f"(?=.{{1,63}}$){_LABEL}", "a namespace's name, such as gpu-operator")]
LabelKey = Annotated[str, _like(f"({_DOMAIN}/)?{_NAME}", "a label's key, such as example.com/team")]
LabelValue = Annotated[str, _like(f"({_NAME})?", 'a label\'s value, such as vision or "true"')]
Model = Annotated[str, _like(_NAME, "the value of a Node's label, such as NVIDIA-H100-80GB-HBM3")]
Size = Annotated[str, _like(".+", "a size with its unit, such as 9.5Gi")]
ResourceName = Annotated[str, _like(f"{_DOMAIN}/{_NAME}", "a resource name, such as example.com/gpu-mem")]
ApiVersion = Annotated[str, _like(f"{_DOMAIN}/{_LABEL}", "a group and version, such as example.com/v1")]
KindName = Annotated[str, _like("[A-Z][A-Za-z0-9]{0,62}", "a kind's name, such as Trainer")]
Plural = Annotated[str, _like(_LABEL, "a lower-case plural, such as trainers")]
FieldPath = Annotated[str, _like(rf"spec(\.{_FIELD})+", "a path under spec, such as spec.managedBy")]
PathPattern = Annotated[str, _like(rf"spec(\.({_FIELD}|\*))*", "a path under spec, such as spec.workers.*.template")]


class _Section(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    pass


class Das(_Section, frozen=True):
    scheduler_name: ObjectName = "das-scheduler"
    """The scheduler that Pods with slices get."""
    runtime_class_name: OptionalName = "nvidia-legacy"
    """Their runtime class. If it is empty, they get none."""
    request_devices: bool = True
    """It can only be `true`: DAS cuts no slice for a Pod that does not ask for `mig.das.com/<profile>`."""
    replace_schedulers: tuple[ObjectName, ...] = ()
    """Schedulers that are replaced, as `default-scheduler` is, and not refused."""


class Dra(_Section, frozen=True):
    device_class_name: ObjectName = "mig.nvidia.com"
    """The DeviceClass that claims name."""
    driver: ObjectName = "gpu.nvidia.com"
    """The driver whose `profile` attribute they select on."""
    price_user_templates: bool = True
    """Whether to charge users' own claims for GPUs. If not, they are left to Kueue."""
    max_search_steps: Annotated[int, Meta(ge=0, le=10**9)] = 4000
    """The longest [search](requesting.md#many-slices-in-one-pod) that a Pod may cost kube-scheduler on one Node."""


class Gpus(_Section, frozen=True):
    node_label: LabelKey = "nvidia.com/gpu.product"
    """The Node label that tells GPU models apart."""
    models: dict[Model, str | dict[str, Size | None]] = {}
    """The card for a value of that label, beside or in place of those that are found."""
    charge_whole: bool = True
    """Whether whole GPUs come out of the same budget, and on DRA are given as claims."""

    def __hash__(self) -> int:  # Settings are hashable, and a dict is not
        return hash((self.node_label, frozenset(self.models), self.charge_whole))


class Requirement(_Section, frozen=True):
    key: LabelKey
    operator: Literal["In", "NotIn", "Exists", "DoesNotExist"]
    values: tuple[LabelValue, ...] = ()


class LabelSelector(_Section, frozen=True):
    match_labels: dict[LabelKey, LabelValue] = {}
    match_expressions: tuple[Requirement, ...] = ()

    def __hash__(self) -> int:
        return hash((frozenset(self.match_labels.items()), self.match_expressions))

    @property
    def requirements(self) -> list[dict[str, Any]]:
        """All of it as `matchExpressions`."""
        listed = (*(Requirement(k, "In", (v,)) for k, v in self.match_labels.items()), *self.match_expressions)
        return [{"key": r.key, "operator": r.operator} | ({"values": [*r.values]} if r.values else {}) for r in listed]

    @property
    def reads_labels(self) -> bool:
        """Whether it needs more of a namespace than its name."""
        return any(requirement["key"] != NAMESPACE_NAME for requirement in self.requirements)


class MultiKueue(_Section, frozen=True):
    enabled: bool = True
    """Whether to set `managedBy` on jobs whose queue leads to MultiKueue."""


class Resize(_Section, frozen=True):
    auto_elastic: bool = False
    """Whether to make new jobs elastic."""
    on_restart: Literal["allow", "warn", "deny"] = "warn"
    """Whether to `allow`, `warn` of or `deny` an update that restarts a running job."""


class ManagedByField(_Section, frozen=True):
    path: FieldPath = "spec.managedBy"
    native: str | None = None


class InHouseKind(_Section, frozen=True):
    api_version: ApiVersion
    kind: KindName
    plural: Plural
    templates: tuple[PathPattern, ...] = ()
    managed_by: ManagedByField | None = None


class Settings(_Section, frozen=True):
    api_version: Literal["slicetoll.io/v1alpha1"] = "slicetoll.io/v1alpha1"
    kind: Literal["Configuration"] = "Configuration"
    mode: Literal["enforce", "audit"] = "enforce"
    """With `audit`, slicetoll only warns of what it would do."""
    backend: str = AUTO
    """The cluster's allocator: `dra` or `das`. `auto` [finds it](install.md#what-an-install-finds-out)."""
    quota_resource: ResourceName = "gpu.das.openshift.io/mem"
    """The resource that counts GB of GPU memory."""
    allowed_profiles: tuple[str, ...] = ()
    """The profiles that users may ask for. An empty list allows any."""
    manage_jobs_without_queue_name: bool = False
    """Whether to charge workloads that have no queue label. Left out, it is as in Kueue."""
    das: Das = field(default_factory=Das)
    dra: Dra = field(default_factory=Dra)
    multi_kueue: MultiKueue = field(default_factory=MultiKueue)
    resize: Resize = field(default_factory=Resize)
    kinds: tuple[InHouseKind, ...] = ()
    """Your in-house kinds."""
    exempt_namespaces: tuple[NamespaceName, ...] = ()
    """The namespaces in which nothing is reviewed."""
    managed_namespace_selector: LabelSelector = field(default_factory=LabelSelector)
    """Where Kueue acts. Left out, it is Kueue's `managedJobsNamespaceSelector`."""
    unqueued: Literal["auto", "allow", "warn", "deny"] = "auto"
    """Whether to `allow`, `warn` of or `deny` GPUs outside any queue. `auto` denies new workloads once queues exist."""
    charge_deployments: Literal["auto", "template", "pods"] = "auto"
    """With `pods`, a Deployment is stored as written and its Pods are charged. `auto` does that on DRA."""
    gpus: Gpus = field(default_factory=Gpus)
    pack: bool = True
    """Whether Pods with slices prefer Nodes that have such Pods already."""
    make_room: bool = True
    """Whether the controller clears a place on a card for an admitted Pod. It does so only on DRA."""


SettingsKey = tuple[str | int, ...]


class SettingsError(ValueError):
    """Settings of the right types that cannot work. `key` is the path to the fault: ("kinds", 0, "plural")."""

    def __init__(self, key: SettingsKey, cause: str) -> None:
        self.key, self.cause = key, cause
        path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in key)
        super().__init__(f"{path[1:]}: {cause}")
