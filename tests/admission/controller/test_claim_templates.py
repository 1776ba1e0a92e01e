import asyncio

import pytest

from admission.cluster.client import ApiError
from admission.controller.claim_templates import ClaimTemplates
from admission.controller.reconciler import Pass
from admission.inventory.pods import read_pod
from admission.inventory.snapshot import Snapshot
from handlers import Context, Settings
from tests.support.admit import admit, clone
from tests.support.doctor import parts_of, stored
from tests.support.reservation import workload_for
from tests.support.workloads import FALLBACK, RECORD, make, template

ADMITTED = admit(make("Pod", template("3g.40gb", annotations={FALLBACK: "2g.20gb*2"})), backend="dra")
REAL, PLACEHOLDER = ADMITTED.decision.prerequisites
POD, WORKLOAD = stored(ADMITTED), stored(workload_for({"main": {"spec": ADMITTED["spec"]}}, "queue"))


class Api:
    def __init__(self, error=None):
        self.created, self._error = [], error

    async def create(self, path, obj, dry_run):
        if self._error:
            raise self._error
        self.created.append(obj)


def reconcile(api, *objects, **settings):
    reconciler, context = ClaimTemplates(), Context(Settings(backend="dra", **settings))
    snapshot = Snapshot(context.settings, parts_of(objects, reconciler.sources, context))
    return asyncio.run(reconciler.reconcile(Pass(reconciler.name, api, snapshot)))


def created(*objects, **settings):
    reconcile(api := Api(), *objects, **settings)
    return api.created


def test_each_missing_template_is_made_once_as_the_webhook_made_it():
    assert created(POD, WORKLOAD) == [REAL, PLACEHOLDER]
    assert created(POD, WORKLOAD, PLACEHOLDER) == [REAL]
    assert created(WORKLOAD) == [PLACEHOLDER]
    assert created(POD, WORKLOAD, REAL, PLACEHOLDER) == []


def test_an_unqueued_pod_needs_no_placeholder():
    pod = admit(make("Pod", queue=None), backend="dra")
    assert created(stored(pod)) == pod.decision.prerequisites


def test_a_template_of_several_profiles_comes_back_in_the_order_that_0_3_0_gave_it():
    pod = clone(admit(make("Pod", template({"1g.10gb": 2, "3g.40gb": 1}), queue=None), backend="dra"))
    pod["spec"]["resourceClaims"][0]["resourceClaimTemplateName"] = released = "slicetoll-v1-ea7be1fd8792a3fa805d"
    (made,) = created(stored(pod))
    assert made["metadata"]["name"] == released
    assert [request["exactly"]["count"] for request in made["spec"]["spec"]["devices"]["requests"]] == [2, 1]


def test_what_has_ended_or_is_exempt_needs_nothing():
    finished = WORKLOAD | {"status": {"conditions": [{"type": "Finished", "status": "True"}]}}
    assert created(POD | {"status": {"phase": "Succeeded"}}, finished) == []
    assert created(POD, WORKLOAD, exempt_namespaces=("default",)) == []


@pytest.mark.parametrize("record", ['{"v":1,"containers":{"main":{"7g.80gb":1}}}', "{"])
def test_a_false_record_puts_nothing_under_a_templates_name(record):
    pod = clone(POD)
    pod["metadata"]["annotations"][RECORD] = record
    assert created(pod) == [PLACEHOLDER]


def test_pods_that_need_the_same_share_what_is_kept_of_them():
    one, other = (
        read_pod(each, Context(Settings(backend="dra"))) for each in (POD, stored(clone(ADMITTED), "another"))
    )
    assert (one.record is other.record, one.claim_templates is other.claim_templates) == (True, True)


def test_a_refusal_is_reported_and_losing_the_race_to_the_webhook_is_not():
    assert [report.failed for report in reconcile(Api(ApiError(403, "quota")), POD).values()] == [True, True]
    assert reconcile(Api(ApiError(409, "exists")), POD) == {}
