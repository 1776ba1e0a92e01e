"""One handler per workload kind: where its templates, counts, suspend and managedBy are."""

from handlers.core.settings import Settings
from handlers.core.template.kind import Registry
from handlers.kinds.appwrapper import app_wrapper
from handlers.kinds.builtin import DEPLOYMENT, JOB, POD, RESOURCE_CLAIM, STATEFUL_SET, UNKNOWN_TO_KUEUE
from handlers.kinds.in_house import in_house
from handlers.kinds.jobset import JOB_SET
from handlers.kinds.kubeflow import KUBEFLOW
from handlers.kinds.leaderworkerset import LEADER_WORKER_SET
from handlers.kinds.ray import RAY
from handlers.kinds.spark import SPARK_APPLICATION
from handlers.kinds.trainjob import TRAIN_JOB
from handlers.kinds.workload import WORKLOADS

BUILT_IN = (
    POD,
    JOB,
    DEPLOYMENT,
    STATEFUL_SET,
    JOB_SET,
    LEADER_WORKER_SET,
    *KUBEFLOW,
    TRAIN_JOB,
    *RAY,
    SPARK_APPLICATION,
)


def registry(settings: Settings, uses_claims: bool) -> Registry:
    """Raises SettingsError for a declaration that cannot work."""
    declared = in_house(settings.kinds, (*BUILT_IN, app_wrapper(Registry(())), *WORKLOADS))
    wrapper = app_wrapper(Registry((*BUILT_IN, *declared)))
    checked = UNKNOWN_TO_KUEUE if settings.unqueued != "allow" else ()
    filled = (RESOURCE_CLAIM,) if uses_claims else ()
    return Registry((*BUILT_IN, wrapper, *checked, *declared, *WORKLOADS, *filled))
