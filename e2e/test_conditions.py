"""The match conditions cannot drift from the rules: what `decide()` would act on, a server dry run acts on too."""

from contextlib import suppress

import msgspec
import pytest
from hypothesis import Phase, example, given, reject, settings
from hypothesis import strategies as st

from e2e.harness import ApiError
from handlers import Context, Settings, decide
from tests.support.strategies import quick, templates
from tests.support.workloads import CASES, MEM, RECORD, child_pod, container, make, pods_of, template

MODELS = {"gpus": {"models": {"A100": "a100-40gb"}}}
OUR_CLAIM = template(None, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "slicetoll-v1-0"}])
BY_MEMORY = template({"slicetoll.io/gpu-memory": 2**32})
OTHER_NAMES = (
    "nvidia.com/gpu",
    "nvidia.com/gpu.shared",
    "slicetoll.io/gpu-mem",
    "deviceclass.resource.kubernetes.io/mig.nvidia.com",
)
OTHER_WAYS = [OUR_CLAIM, BY_MEMORY, template(None), *(template({name: 1}) for name in OTHER_NAMES)]
ANY_TEMPLATE = templates() | templates(forged=True) | st.sampled_from(OTHER_WAYS)
NO_PODS = {
    "Pod": {"schedulingGates": [{"name": "example.com/never"}]},
    "Job": {"suspend": True},
    "Deployment": {"replicas": 0},
    "StatefulSet": {"replicas": 0},
}
QUEUES = st.sampled_from(["queue", "queue", None])


@pytest.fixture(scope="module", params=[{"backend": "das"}, {"backend": "dra"}, {"unqueued": "deny"}], ids=str)
def served(request, cluster, slicetoll):
    given = request.param | MODELS
    namespace = cluster.ensure_namespace(f"e2e-conditions-{next(iter(request.param.values()))}")
    with slicetoll(given) as server:
        yield server, Context(msgspec.convert(given, Settings)), namespace["metadata"]["name"]
    cluster.delete(namespace)


def manifest(kind, pod, queue):
    """As admission sees it. It makes no Pods, so every review that the server counts is one that the test caused."""
    obj = make(kind, pod, queue)
    obj["spec"] |= NO_PODS.get(kind, {})
    for each in pods_of(obj) if kind in NO_PODS else ():
        each["spec"].setdefault("schedulerName", "default-scheduler")
        if "runtimeClassName" in each["spec"]:  # a Pod whose class is missing is refused before any webhook
            each["spec"]["runtimeClassName"] = "nvidia-legacy"
    return obj


def is_reviewed(server, send):
    """Whether the request reached us. The API server validates afterwards, and may refuse it for its own reasons."""
    before, status = server.metric("slicetoll_admission_duration_seconds_count"), 200
    try:
        send()
    except ApiError as error:
        status = error.status
    if status in (400, 409):  # it cannot be decoded, or a controller has written meanwhile
        reject()
    return server.metric("slicetoll_admission_duration_seconds_count") > before


@settings(quick, max_examples=60, phases=[Phase.explicit, Phase.generate])
@given(kind=st.sampled_from(list(CASES)), first=ANY_TEMPLATE, second=ANY_TEMPLATE, queue=QUEUES, next_queue=QUEUES)
@example(kind="Deployment", first=OUR_CLAIM, second=OUR_CLAIM, queue="queue", next_queue="queue")
@example(kind="Deployment", first=template(None), second=OUR_CLAIM, queue="queue", next_queue="queue")
@example(kind="StatefulSet", first=BY_MEMORY, second=template(None), queue="queue", next_queue=None)
def test_what_the_rules_patch_or_refuse_reaches_them(cluster, served, kind, first, second, queue, next_queue):
    server, context, namespace = served

    def acts(obj, old=None):
        decision = decide(obj, old, context, namespace)
        return decision.patch or decision.refusals

    created = manifest(kind, first, queue)
    if acts(created):
        assert is_reviewed(server, lambda: cluster.create(created, namespace, dry_run=True))
    with (
        suppress(ApiError),
        cluster.temporary(created | {"metadata": created["metadata"] | {"namespace": namespace}}) as (stored,),
    ):
        updated = manifest(kind, second, next_queue)
        updated["metadata"] |= {key: stored["metadata"][key] for key in ("namespace", "resourceVersion")}
        if acts(updated, stored):
            assert is_reviewed(server, lambda: cluster.replace(updated, dry_run=True))


def test_a_pod_is_reviewed_for_each_mark_of_a_slice_alone_and_for_nothing_else(cluster, served):
    server, context, namespace = served
    plain = {"cpu": "1", "example.com/nic": "5"}

    def pod(*containers, **fields):
        made = child_pod(template(container(resources={"limits": plain}, name="first"), *containers, **fields))
        made["metadata"]["ownerReferences"][0]["uid"] = "gone"
        return made

    def holding(section, name="nvidia.com/mig-1g.5gb"):
        return container(resources={section: plain | {name: "1"}})

    def with_env(*names):
        return container(resources={}, env=[{"name": name, "value": "unreadable"} for name in names])

    marked = [
        *(pod(holding(section)) for section in ("limits", "requests")),
        *(pod(initContainers=[holding(section)]) for section in ("limits", "requests")),
        *(pod(holding("limits", name)) for name in (MEM, "mig.das.com/1g.5gb", "slicetoll.io/gpu-memory")),
        pod(annotations={RECORD: "unreadable"}),
        pod(with_env("OTHER", "SLICETOLL_REQUEST")),
        pod(initContainers=[with_env("SLICETOLL_REQUEST")]),
        pod(resourceClaims=[{"name": "a", "resourceClaimName": "a"}, *OUR_CLAIM["spec"]["resourceClaims"]]),
        *(pod(holding("limits", name)) for name in OTHER_NAMES),
    ]
    unmarked = [
        pod(with_env("OTHER"), initContainers=[container(resources={}, name="init")], annotations={"a/b": "c"}),
        *(pod(holding("limits", name)) for name in ("nvidia.com/hostdev", "deviceclass.resource.kubernetes.io/nic")),
    ]
    for field in ("resourceClaimName", "resourceClaimTemplateName"):
        (marked if context.backend.uses_claims else unmarked).append(pod(resourceClaims=[{"name": "a", field: "a"}]))
    for each in marked + unmarked:
        assert is_reviewed(server, lambda each=each: cluster.create(each, namespace, dry_run=True)) == (each in marked)
    for broken in ({"containers": None}, {"containers": [{"env": [{}], "resources": None}], "resourceClaims": [{}]}):
        with pytest.raises(ApiError, match="is invalid"):  # and not that a condition failed
            cluster.create(pod() | {"spec": broken}, namespace, dry_run=True)
    for each in unmarked:
        decision = decide(cluster.create(each, namespace, dry_run=True), None, context, namespace)
        assert not decision.patch + decision.refusals + decision.warnings


@pytest.mark.parametrize("kind", sorted(set(CASES) - {"AppWrapper"}))
def test_work_without_a_gpu_or_a_queue_is_never_reviewed(cluster, served, kind):
    server, _, namespace = served
    obj = manifest(kind, template(None), None)
    assert not is_reviewed(server, lambda: cluster.create(obj, namespace, dry_run=True))
