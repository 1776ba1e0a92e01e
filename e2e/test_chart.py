"""The Helm chart, held to what the code does with the same settings."""

import json

import msgspec
import pytest
import yaml

from admission.advertise.plan import ADVERTISED, is_needed, read_node
from e2e.harness.kueue import QUOTA
from e2e.rendering import chart, webhooks_for
from handlers import Settings

DEFAULTS = json.loads(msgspec.json.encode(Settings()))
TRAINER = {"apiVersion": "example.com/v1", "kind": "Trainer", "plural": "trainers", "templates": ["spec.pod"]}
SELECTOR = {
    "matchLabels": {"tier": "gpu", "example.com/managed": "true"},
    "matchExpressions": [
        {"key": "old", "operator": "DoesNotExist", "values": []},
        {"key": "team", "operator": "NotIn", "values": ["b", "a"]},
    ],
}

# Every key with another value than its default, by what that does to the webhooks.
HARMLESS = {
    "allowedProfiles": ["1g.5gb"],
    "chargeDeployments": "pods",
    "das": {"schedulerName": "a", "runtimeClassName": "", "requestDevices": False, "replaceSchedulers": ["b"]},
    "dra": {"deviceClassName": "c", "driver": "d"},
    "resize": {"onRestart": "deny"},
    "gpus": {"nodeLabel": "card", "models": {"A": "a100-40gb", "B": {"7g.80gb": "79Gi"}}},
}
WORKED_OUT = {
    "mode": {"mode": "audit"},
    "backend": {"backend": "dra"},
    "exemptNamespaces": {"exemptNamespaces": ["static", "kueue-system", "123"]},
    "managedNamespaceSelector": {"managedNamespaceSelector": SELECTOR},
}
ASKED_FOR = {
    "kinds": {"kinds": [TRAINER | {"managedBy": {}}, TRAINER | {"kind": "Tuner", "plural": "tuners"}]},
    "quotaResource": {"quotaResource": "example.com/mem"},
    "manageJobsWithoutQueueName": {"manageJobsWithoutQueueName": True},
    "unqueued": {"unqueued": "warn"},
    "das.schedulerName": {"das": {"schedulerName": "default-scheduler"}},
    "dra.priceUserTemplates": {"dra": {"priceUserTemplates": True}},
    "gpus.chargeWhole": {"gpus": HARMLESS["gpus"] | {"chargeWhole": True}},
    "multiKueue.enabled": {"multiKueue": {"enabled": False}},
    "resize.autoElastic": {"resize": {"autoElastic": True}},
}


def merged(*parts):
    return {key: value for part in parts for key, value in part.items()}


def the(kind, objects, name="slicetoll"):
    return next((obj for obj in objects if (obj["kind"], obj["metadata"]["name"]) == (kind, name)), None)


def registered(objects):
    return the("MutatingWebhookConfiguration", objects)


def advertises(objects):
    return bool(the("Deployment", objects, "slicetoll-advertise"))


def test_the_tables_above_hold_every_key():
    def keys(settings):
        sections = ("das", "dra", "gpus", "multiKueue", "resize")
        return {f"{k}.{inner}" for k in sections for inner in settings.get(k, ())} | (settings.keys() - sections)

    assert keys(DEFAULTS) - {"apiVersion", "kind"} == {*keys(HARMLESS), *WORKED_OUT, *ASKED_FOR}


@pytest.mark.parametrize(
    ("settings", "namespace", "kueue_namespace"),
    [
        ({}, "gpu", "kueue-system"),
        (DEFAULTS, "gpu", "kueue-system"),
        (dict.fromkeys(DEFAULTS) | {"das": {"schedulerName": None}}, "kube-system", "kueue-system"),
        ({"mode": "audit", **HARMLESS}, "queueing", "queueing"),
        (merged(HARMLESS, *WORKED_OUT.values()), "kueue-system", "a"),
    ],
    ids=["none", "the defaults spelt out", "nulls", "harmless", "all that it works out"],
)
def test_the_chart_registers_what_slicetoll_manifests_prints(settings, namespace, kueue_namespace):
    objects = chart(namespace, settings=settings, kueueNamespace=kueue_namespace)
    assert registered(objects) == webhooks_for(settings, namespace, kueue_namespace)
    stored = yaml.safe_load(the("ConfigMap", objects, "slicetoll-settings")["data"]["settings.yaml"])
    assert settings.items() >= stored.items() >= {key: value for key, value in settings.items() if value}.items()
    uses_claims = settings.get("backend") == "dra"
    assert any(obj["kind"] == "ValidatingAdmissionPolicy" for obj in objects) == uses_claims
    assert advertises(objects) != uses_claims


def test_the_chart_asks_for_the_webhooks_that_it_cannot_work_out():
    with_all = webhooks_for(merged(*ASKED_FOR.values()))["webhooks"]
    for key in ASKED_FOR:
        others = (settings for name, settings in ASKED_FOR.items() if name != key)
        assert webhooks_for(merged(*others))["webhooks"] != with_all, key
    with pytest.raises(AssertionError, match=f"cannot work out the webhooks for {', '.join(sorted(ASKED_FOR))};"):
        chart(settings=merged(*ASKED_FOR.values()))


def test_the_chart_takes_webhooks_that_were_printed_for_its_values_and_grants_what_their_kinds_need():
    settings = merged(*WORKED_OUT.values(), *ASKED_FOR.values())
    given = webhooks_for(settings)
    objects = chart(settings=settings | {"allowedProfiles": ["1g.5gb"], "unqueued": "deny"}, webhooks=json.dumps(given))
    assert registered(objects) == given == webhooks_for(settings | {"unqueued": "deny"})
    rule = {"apiGroups": ["example.com"], "resources": ["trainers"], "verbs": ["get"]}
    assert rule in the("ClusterRole", objects)["rules"]


EVERY_CHANGE = merged(*WORKED_OUT.values(), *ASKED_FOR.values())


@pytest.mark.parametrize(
    ("values", "printed_for", "named"),
    [
        ({"settings": EVERY_CHANGE}, {}, ", ".join(sorted(WORKED_OUT | ASKED_FOR))),
        ({}, EVERY_CHANGE, ", ".join(sorted(WORKED_OUT | ASKED_FOR))),
        ({"settings": {"kinds": [TRAINER | {"templates": ["spec.other"]}]}}, {"kinds": [TRAINER]}, "kinds"),
        ({"namespace": "a", "kueueNamespace": "b"}, {}, "exemptNamespaces, kueueNamespace, namespace"),
    ],
    ids=["set since", "taken out since", "within a kind", "namespaces"],
)
def test_the_chart_refuses_webhooks_that_were_printed_for_other_values(values, printed_for, named):
    with pytest.raises(AssertionError, match=f"webhooks is for another {named};"):
        chart(**values, webhooks=json.dumps(webhooks_for(printed_for)))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"settings": {"resize": {"autoElastik": True}}}, "settings.resize.autoElastik is unknown"),
        ({"settings": {"exemptNamespaces": "static"}}, 'settings.exemptNamespaces must be a list, not "static"'),
        ({"settings": {"backend": "mps"}}, "settings.backend is das or dra"),
        ({"settings": {"managedNamespaceSelector": {"matchLabels": {"a": True}}}}, "matchLabels.a must be text"),
        ({"advertise": "always"}, "advertise is auto, true or false"),
        ({"webhooks": "webhooks: []"}, "webhooks is for another release"),
        ({"webhooks": "webhooks.yaml"}, "with --set-file"),
    ],
)
def test_bad_values_are_named(values, cause):
    with pytest.raises(AssertionError, match=cause):
        chart(**values)


def test_advertise_can_be_forced_either_way():
    assert not advertises(chart(advertise=False))
    assert advertises(chart(advertise=True, settings={"backend": "dra"}))


@pytest.mark.local
@pytest.mark.parametrize(
    ("nodes", "needed"),
    [
        ([(None, None), ("0", None)], True),
        ([(None, None), ("158", "160")], False),
        ([("158", None), ("2000", "2000")], True),
        ([("158", None), ("0", "160")], True),
    ],
    ids=["nobody offers it", "a plugin took over", "one Node relies on us", "zeroed by its kubelet"],
)
def test_the_chart_brings_advertise_when_make_install_would(cluster, nodes, needed):
    def node(capacity, written):
        metadata = {"generateName": "chart-", "annotations": {ADVERTISED: f"{QUOTA}={written}"} if written else {}}
        status = {"capacity": {QUOTA: capacity} if capacity else {}}
        return {"apiVersion": "v1", "kind": "Node", "metadata": metadata, "status": status}

    with cluster.temporary(*(node(*each) for each in nodes)):
        assert advertises(chart(cluster=cluster)) == is_needed(map(read_node, cluster.list("Node")), QUOTA) == needed
