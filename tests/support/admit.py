"""Run the handlers as the API server would: decide, then apply the patch to the object that was sent."""

import copy
import functools
import json

import jsonpatch
import msgspec

from handlers import Context, Request, Settings, StaticFacts, review
from handlers.backends.search import ENDLESS

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


class Admitted(dict):
    decision = None

    @property
    def warnings(self):
        return self.decision.warnings


ANY_SEARCH = {"maxSearchSteps": ENDLESS}
"""The settings `dra` for a test whose Pods have more slices than the default allows."""

_context = functools.cache(Context)  # as in a server, it lives on


def judge(obj, old=None, *, manager="", facts=None, **settings):
    """`settings` are spelt as in the settings file. `facts` are cluster objects."""
    context = _context(msgspec.convert(settings, Settings))
    context.facts = None if facts is None else StaticFacts(facts)
    stored = json.loads(json.dumps(old))
    request = Request(json.loads(json.dumps(obj)), stored, "default", manager)
    decision = review(request, context)
    assert stored == old, "oldObject was edited"
    if decision.patch:
        assert jsonpatch.apply_patch(obj, json.loads(json.dumps(decision.patch))) == request.object
    return decision


def admit(obj, old=None, **how):
    decision = judge(obj, old, **how)
    assert decision.allowed, decision.refusals
    result = Admitted(json.loads(json.dumps(jsonpatch.apply_patch(dict(obj), copy.deepcopy(decision.patch)))))
    result.decision = decision
    return result


def refusal(obj, old=None, **how):
    """The first refusal, as the user reads it."""
    decision = judge(obj, old, **how)
    assert not decision.allowed, decision
    assert not decision.patch
    return str(decision.refusals[0])


def clone(obj):
    return json.loads(json.dumps(obj))


def merged(live, last, manifest, keyed_lists):
    """kubectl's three-way merge. Built-in kinds merge containers by name; a custom kind's lists are replaced."""
    if isinstance(manifest, dict) and isinstance(live, dict):
        last = last if isinstance(last, dict) else {}
        kept = {key: value for key, value in live.items() if key in manifest or key not in last}
        return kept | {key: merged(live.get(key), last.get(key), value, keyed_lists) for key, value in manifest.items()}
    if keyed_lists and isinstance(manifest, list) and all(isinstance(i, dict) and "name" in i for i in manifest):
        maps = ({item["name"]: item for item in items or []} for items in (live, last, manifest))
        return list(merged(*maps, keyed_lists).values())
    return manifest


def applied(manifest, live=None):
    """What `kubectl apply` sends to admission."""
    last = json.loads(live["metadata"].get("annotations", {}).get(LAST_APPLIED, "{}")) if live else {}
    obj = clone(merged(live, last, manifest, keyed_lists="." not in manifest["apiVersion"]))
    obj["metadata"].setdefault("annotations", {})[LAST_APPLIED] = json.dumps(manifest)
    return obj


def claim_templates(pod):
    """Those that an admitted Pod needs, less the placeholders."""
    return [made for made in pod.decision.prerequisites if made["spec"]["spec"]["devices"]]


def alternatives(pod):
    """Of each claim template that an admitted Pod needs: the profile and count of every alternative."""
    return [
        [
            (devices["selectors"][0]["cel"]["expression"].split("'")[-2], devices["count"])
            for request in made["spec"]["spec"]["devices"]["requests"]
            for devices in request.get("firstAvailable") or [request["exactly"]]
        ]
        for made in claim_templates(pod)
    ]


def stands_for(claim):
    """The template whose content a Pod's claim gets."""
    return claim["resourceClaimTemplateName"].removeprefix("slicetoll-for-")
