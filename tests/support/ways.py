"""The ways to ask for a GPU other than by profile, and a cluster on which to follow them without an API server."""

import jsonpatch

from handlers import Request, StaticFacts, review
from tests.support.admit import clone
from tests.support.gpu_nodes import DRIVER, driver_slices, labelled_node
from tests.support.listings import MODELS
from tests.support.queues import kueue
from tests.support.reservation import WHOLE, workload_for
from tests.support.site import Site
from tests.support.workloads import container, pods_of, template

ATTRIBUTES = f"device.attributes['{DRIVER}']"
T4 = "Tesla-T4"


def profile_is(name):
    return f"{ATTRIBUTES}.profile == '{name}'"


def devices(*selectors, of="mig.nvidia.com", **fields):
    return {"deviceClassName": of, "selectors": [{"cel": {"expression": each}} for each in selectors]} | fields


def own(*requests, name="mine", kind="ResourceClaimTemplate"):
    """A request is one `devices`, or a list of alternatives."""
    listed = [
        {"name": f"r{index}"}
        | (
            {"firstAvailable": [{"name": f"a{n}"} | each for n, each in enumerate(request)]}
            if isinstance(request, list)
            else {"exactly": request}
        )
        for index, request in enumerate(requests)
    ]
    spec = {"devices": {"requests": listed}}
    spec = spec if kind == "ResourceClaim" else {"spec": spec}
    return {"apiVersion": "resource.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}


def naming(claim, **spec):
    """A pod template that names one's own ResourceClaim or template."""
    field = "resourceClaimName" if claim["kind"] == "ResourceClaim" else "resourceClaimTemplateName"
    main = container()
    main["resources"]["claims"] = [{"name": "card"}]
    return template(main, resourceClaims=[{"name": "card", field: claim["metadata"]["name"]}], **spec)


def t4_node(name="t4", **offers):
    labels = {"pool": "small", "nvidia.com/mig.capable": "false"}
    return labelled_node(name, T4, 2, 15360, offers={WHOLE: "2"} | offers, labels=labels)


class Cards(Site):
    """One team, whose LocalQueue is `queue`, and a Node of two cards for each model."""

    def __init__(self, *models, objects=(), **settings):
        super().__init__(**settings)
        self.team("a")
        self.add(kueue("LocalQueue", "queue", clusterQueue="a"), namespace="default")
        for model in models:
            self.add(
                *([t4_node()] if model == T4 else [labelled_node(model), *driver_slices(model, 2, **MODELS[model])])
            )
        self.add(*map(clone, objects))
        self.settle()
        self.context = self.target().context
        self._stored = [{"apiVersion": "kueue.x-k8s.io/v1beta2"} | obj for obj in self.objects.values()]

    def judge(self, obj, *facts, old=None, user=""):
        request = Request(clone(obj), old and clone(old), "default", user=user)
        return review(request, self.context, StaticFacts([*self._stored, *facts]))

    def admit(self, obj, *facts, **how):
        decision = self.judge(obj, *facts, **how)
        assert decision.allowed, decision.refusals
        stored = jsonpatch.apply_patch(clone(obj), clone(decision.patch))
        assert not self.judge(stored, *facts, *decision.prerequisites, **how).patch
        stored["metadata"].setdefault("uid", f"uid-of-{stored['kind']}")
        return stored

    def refusal(self, obj, *facts, **how):
        return str(self.judge(obj, *facts, **how).refusals[0])

    def reserve(self, stored, *facts):
        """The Workload of a stored job or Pod."""
        made = self.judge(stored, *facts).prerequisites
        return self.admit(workload_for({"main": pods_of(stored)[0]}, "queue", stored), stored, *made, *facts)
