from handlers import Context, Settings, decide, pod_sets
from handlers.backends import BACKENDS
from handlers.core.review.backend import Backend
from tests.support.workloads import MEM, container, make, template


class Labeller(Backend):
    def complete(self, plan, review):
        plan.annotations["example.com/slices"] = str(len(plan.intent.requests))


def test_a_third_back_end_is_one_class_and_gets_nothing_of_the_others(monkeypatch):
    monkeypatch.setitem(BACKENDS, "labeller", Labeller)
    context = Context(Settings(backend="labeller"))
    job = make("Job", template(initContainers=[container("1g.5gb", "init")], schedulerName="any"))
    patch = str(decide(job, context=context).patch)
    assert pod_sets(job, context)[0].slices == {"1g.5gb": 2}
    assert f"'{MEM}': '10'" in patch
    assert "'example.com/slices': '2'" in patch
    assert not any(word in patch for word in ("mig-profiles", "schedulerName", "resourceClaims"))
