"""The Helm chart, held to what the code does with the same settings."""

import json

import msgspec
import pytest
import yaml

from admission.desired.registration.webhooks import DEPENDS_ON
from e2e.rendering import chart, printed_for, webhooks_for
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

# Every key, with another value than its default if it can have one, by what that does to the webhooks.
HARMLESS = {
    "makeRoom": False,
    "allowedProfiles": ["1g.5gb"],
    "chargeDeployments": "pods",
    "pack": False,
    "das": {"runtimeClassName": "", "requestDevices": True, "replaceSchedulers": ["b"]},
    "dra": {"maxSearchSteps": 9},
    "resize": {"onRestart": "deny"},
    "gpus": {"nodeLabel": "card", "models": {"A": "a100-40gb", "B": {"7g.80gb": "79Gi"}}},
}
CHANGES = {
    "mode": {"mode": "audit"},
    "backend": {"backend": "dra"},
    "exemptNamespaces": {"exemptNamespaces": ["static", "kueue-system", "123"]},
    **{f"managedNamespaceSelector.{key}": {"managedNamespaceSelector": {key: SELECTOR[key]}} for key in SELECTOR},
    "kinds": {"kinds": [TRAINER | {"managedBy": {}}, TRAINER | {"kind": "Tuner", "plural": "tuners"}]},
    "quotaResource": {"quotaResource": "example.com/mem"},
    "manageJobsWithoutQueueName": {"manageJobsWithoutQueueName": True},
    "unqueued": {"unqueued": "allow"},
    "das.schedulerName": {"das": {"schedulerName": "default-scheduler"}},
    "dra.deviceClassName": {"dra": {"deviceClassName": "c"}},
    "dra.driver": {"dra": {"driver": "d"}},
    "dra.priceUserTemplates": {"dra": {"priceUserTemplates": False}},
    "gpus.chargeWhole": {"gpus": HARMLESS["gpus"] | {"chargeWhole": False}},
    "multiKueue.enabled": {"multiKueue": {"enabled": False}},
    "resize.autoElastic": {"resize": {"autoElastic": True}},
}


def merged(*parts):
    whole = {}
    for key, value in (item for part in parts for item in part.items()):
        whole[key] = whole.get(key, {}) | value if isinstance(value, dict) else value
    return whole


EVERY_CHANGE = merged(*CHANGES.values())


def the(kind, objects, name="slicetoll"):
    return next((obj for obj in objects if (obj["kind"], obj["metadata"]["name"]) == (kind, name)), None)


def registered(objects):
    return [obj for obj in objects if obj["kind"] == "MutatingWebhookConfiguration"]


def container(objects, name):
    return the("Deployment", objects, name)["spec"]["template"]["spec"]["containers"][0]


def test_the_webhooks_depend_on_the_settings_that_are_listed_and_on_no_other():
    def keys(settings):
        sections = ("das", "dra", "gpus", "multiKueue", "resize", "managedNamespaceSelector")
        return {f"{k}.{inner}" for k in sections for inner in settings.get(k, ())} | (settings.keys() - sections)

    assert keys(DEFAULTS) - {"apiVersion", "kind"} == {*keys(HARMLESS), *CHANGES}
    assert {*CHANGES} == {*DEPENDS_ON}
    assert webhooks_for(HARMLESS) == webhooks_for({})
    for key in CHANGES:
        others = (change for name, change in CHANGES.items() if name != key)
        assert webhooks_for(merged(*others)) != webhooks_for(EVERY_CHANGE), key


@pytest.mark.parametrize(
    "settings",
    [{}, DEFAULTS, dict.fromkeys(DEFAULTS) | {"das": {"schedulerName": None}}, merged(HARMLESS, EVERY_CHANGE)],
    ids=["none", "the defaults spelt out", "nulls", "every one changed"],
)
def test_any_settings_render_and_the_webhooks_are_left_to_the_controller(settings):
    objects = chart(settings=settings, kueueNamespace="queueing")
    (empty,) = registered(objects)
    assert "webhooks" not in empty
    flags = {f"--registration={empty['metadata']['name']}", "--kueue-namespace=queueing", "--server=slicetoll"}
    assert flags <= {*container(objects, "slicetoll-controller")["args"]}
    stored = yaml.safe_load(the("ConfigMap", objects, "slicetoll-settings")["data"]["settings.yaml"])
    assert settings.items() >= stored.items() >= {key: value for key, value in settings.items() if value}.items()
    assert any(obj["kind"] == "ValidatingAdmissionPolicy" for obj in objects)
    rule = {"apiGroups": ["example.com"], "resources": ["trainers"], "verbs": ["get"]}
    assert (rule in the("ClusterRole", objects)["rules"]) == bool(settings.get("kinds"))


@pytest.mark.parametrize(
    ("settings", "printed"),
    [(merged(HARMLESS, EVERY_CHANGE), printed_for(EVERY_CHANGE)), (DEFAULTS, printed_for({})), ({}, webhooks_for({}))],
    ids=["every change", "the defaults spelt out", "printed by an earlier release"],
)
def test_webhooks_that_are_given_are_registered_and_the_controller_may_touch_none(settings, printed):
    objects = chart(settings=settings, webhooks=json.dumps(printed))
    assert registered(objects) == [printed]
    rules = (rule for obj in objects if obj["kind"] == "ClusterRole" for rule in obj["rules"])
    assert {
        verb for rule in rules if "mutatingwebhookconfigurations" in rule["resources"] for verb in rule["verbs"]
    } == {"list"}


@pytest.mark.parametrize(
    ("values", "printed", "named"),
    [
        ({"settings": EVERY_CHANGE}, {}, ", ".join(sorted(CHANGES))),
        ({}, EVERY_CHANGE, ", ".join(sorted(CHANGES))),
        ({"settings": {"kinds": [TRAINER | {"templates": ["spec.other"]}]}}, {"kinds": [TRAINER]}, "kinds"),
        ({"namespace": "a", "kueueNamespace": "b"}, {}, "kueueNamespace, namespace"),
    ],
    ids=["set since", "taken out since", "within a kind", "namespaces"],
)
def test_the_chart_refuses_webhooks_that_were_printed_for_other_values(values, printed, named):
    with pytest.raises(AssertionError, match=f"webhooks is for another {named};"):
        chart(**values, webhooks=json.dumps(printed_for(printed)))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"settings": {"resize": {"autoElastik": True}}}, "settings.resize.autoElastik is unknown"),
        ({"settings": {"exemptNamespaces": "static"}}, 'settings.exemptNamespaces must be a list, not "static"'),
        ({"settings": {"backend": "mps"}}, "settings.backend is auto or das or dra"),
        ({"settings": {"managedNamespaceSelector": {"matchLabels": {"a": True}}}}, "matchLabels.a must be text"),
        ({"settings": "resize: {autoElastik: true}"}, "settings.resize.autoElastik is unknown"),
        ({"settings": "settings.yaml"}, "neither a map nor the text of a settings file"),
        ({"advertise": "always"}, "advertise is auto, true or false"),
        ({"webhooks": "webhooks: []"}, "webhooks is not a MutatingWebhookConfiguration"),
        ({"webhooks": "webhooks.yaml"}, "with --set-file"),
    ],
)
def test_bad_values_are_named(values, cause):
    with pytest.raises(AssertionError, match=cause):
        chart(**values)


@pytest.mark.parametrize("settings", [{}, merged(HARMLESS, EVERY_CHANGE)], ids=["empty", "every one changed"])
def test_a_settings_file_is_taken_as_it_is(settings):
    def but_deployments(objects):  # whose revision goes by the spelling
        return [obj for obj in objects if obj["kind"] != "Deployment"]

    assert but_deployments(chart(settings=yaml.safe_dump(settings))) == but_deployments(chart(settings=settings))


def test_das_needs_no_policies():
    assert not [obj for obj in chart(settings={"backend": "das"}) if obj["kind"] == "ValidatingAdmissionPolicy"]


@pytest.mark.parametrize(("value", "flags"), [("auto", []), (True, ["--advertise"]), (False, ["--no-advertise"])])
def test_advertise_is_passed_to_the_controller(value, flags):
    assert [arg for arg in container(chart(advertise=value), "slicetoll-controller")["args"] if "adv" in arg] == flags


@pytest.mark.local
def test_webhooks_that_are_written_out_must_be_for_the_back_end_that_was_found(cluster, namespace):
    stored = the("ConfigMap", chart(namespace), "slicetoll-found") | {"data": {"found.json": '{"backend": "dra"}'}}
    stored["metadata"]["labels"] = {"app.kubernetes.io/managed-by": "Helm"}
    release = {"name": "slicetoll", "namespace": namespace}
    stored["metadata"]["annotations"] = {f"meta.helm.sh/release-{key}": value for key, value in release.items()}
    cluster.create(stored, namespace)
    with pytest.raises(AssertionError, match="webhooks is for another backend;"):
        chart(namespace, cluster, webhooks=json.dumps(printed_for({}, namespace)))
    assert chart(namespace, cluster, webhooks=json.dumps(printed_for({"backend": "dra"}, namespace)))
