from admission.desired.registration.webhooks import configuration
from admission.diagnosis.checks import registration
from admission.diagnosis.findings import Status
from handlers import Context, Settings
from tests.support.doctor import only, target, thing


def kueues(name="kueue-mutating-webhook-configuration", namespace="kueue-system"):
    webhook = {"name": "mclusterqueue.kb.io", "clientConfig": {"service": {"namespace": namespace}}}
    return thing("admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration", name, webhooks=[webhook])


def judged(check, *configurations):
    (finding,) = check(target(*configurations))
    return finding


def test_the_name_that_is_suggested_sorts_after_kueues():
    finding = judged(registration.order, configuration(Context()), kueues("team-kueue"))
    assert "--name team-kueue-slicetoll " in finding.remedy
    renamed = configuration(Context(), name="team-kueue-slicetoll")
    assert judged(registration.order, renamed, kueues("team-kueue")).status == Status.OK


def test_two_registrations_are_a_fault():
    finding = judged(registration.registered, configuration(Context(), name="z"), configuration(Context()))
    assert (finding.status, finding.cause) == (
        Status.FAULT,
        "slicetoll is registered more than once: slicetoll and z",
    )


def test_the_rules_are_judged_for_the_namespaces_that_are_in_use():
    ours = configuration(Context(), namespace="gpu", kueue_namespace="queues")
    assert judged(registration.rules, ours, kueues(namespace="queues")).status == Status.OK
    assert judged(registration.rules, ours, kueues()).status == Status.FAULT


def test_webhooks_left_from_other_settings_or_sent_astray_are_named():
    ours = configuration(Context(Settings(unqueued="deny")), url="https://example.com")
    ours["webhooks"][0]["clientConfig"]["url"] = "https://example.com/mutate"
    details = only("FAULT", registration.rules(target(ours, unqueued="allow"))).details
    assert details[0].startswith("not in the settings: cronjobs.")
    assert f"other path: {ours['webhooks'][0]['name']}" in details
