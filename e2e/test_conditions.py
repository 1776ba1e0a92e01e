"""The match conditions cannot drift from the rules: what `decide()` would act on, a server dry run acts on too."""

from contextlib import suppress

import msgspec
import pytest
from hypothesis import Phase, example, given, reject, settings
from hypothesis import strategies as st

from e2e.harness import ApiError
from handlers import Context, Settings, decide
from tests.support.strategies import quick, templates
from tests.support.workloads import CASES, make, pods_of, template

MODELS = {"gpus": {"models": {"A100": "a100-40gb"}}}
OUR_CLAIM = template(None, resourceClaims=[{"name": "gpu", "resourceClaimTemplateName": "slicetoll-v1-0"}])
BY_MEMORY = template({"slicetoll.io/gpu-memory": 2**32})
ANY_TEMPLATE = templates() | templates(forged=True) | st.sampled_from([OUR_CLAIM, BY_MEMORY, template(None)])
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
