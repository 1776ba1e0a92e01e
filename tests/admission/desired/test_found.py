from datetime import UTC, datetime, timedelta

import pytest

from admission.desired.found import with_kueues_scope
from admission.desired.registration.multikueue import EXPECTED, is_needed
from admission.desired.registration.webhooks import configuration
from admission.inventory.found import FOUND_KEY, Found, effective, parse_found, registered_backend
from admission.inventory.kueue_config import KueueConfig
from admission.inventory.records import format_record
from admission.settings import parse_settings_file
from handlers import Context, Settings
from tests.support.workloads import MULTIKUEUE

SPARED = ["kube-system", "kueue-system"]
SCOPE = {"manageJobsWithoutQueueName": True, "managedJobsNamespaceSelector": {"matchLabels": {"tier": "gpu"}}}
FOUND = with_kueues_scope(Found("dra"), KueueConfig(SCOPE), SPARED)
NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        ("", ("dra", True, 1)),
        ("{backend: auto, manageJobsWithoutQueueName: null}", ("dra", True, 1)),
        ("{backend: das, manageJobsWithoutQueueName: false, managedNamespaceSelector: {}}", ("das", False, 0)),
    ],
)
def test_what_is_found_stands_in_for_what_is_not_given(file, expected):
    settings = effective(parse_settings_file(file), parse_found({"data": {FOUND_KEY: format_record(FOUND)}}))
    requirements = settings.managed_namespace_selector.requirements
    assert (settings.backend, settings.manage_jobs_without_queue_name, len(requirements)) == expected


def test_with_no_cluster_to_ask_the_back_end_is_das():
    assert Context(effective(parse_settings_file(""), Found())).settings == Settings(backend="das")


@pytest.mark.parametrize("stored", ["", "[]", '{"backend": "mps"}', '{"backend": 1}'])
def test_what_cannot_be_used_is_as_nothing(stored):
    assert parse_found({"data": {FOUND_KEY: stored}}) == Found()


def test_kueues_default_selector_adds_nothing_and_a_broken_one_changes_nothing():
    assert with_kueues_scope(FOUND, KueueConfig(), SPARED) == Found("dra", manage_jobs_without_queue_name=False)
    for broken in (
        {"key": "a", "operator": "In"},
        {"key": "a", "operator": "Near"},
        {"key": "a'", "operator": "Exists"},
    ):
        kueue = KueueConfig({"managedJobsNamespaceSelector": {"matchExpressions": [broken]}})
        assert with_kueues_scope(FOUND, kueue, SPARED) == FOUND


@pytest.mark.parametrize("backend", ["das", "dra"])
def test_webhooks_tell_the_back_end_of_their_own_server_only(backend):
    context = Context(Settings(backend=backend))
    stored = [configuration(context, namespace="gpu"), configuration(context, name="z", url="https://127.0.0.1:1")]
    assert (registered_backend(stored, "gpu"), registered_backend(stored, "other")) == (backend, "auto")


def test_jobs_are_sent_while_a_multikueue_check_exists_or_is_about_to():
    def noted(text):
        return {"metadata": {"annotations": {EXPECTED: text}}}

    assert is_needed([MULTIKUEUE], {}, NOW)
    assert is_needed([], noted((NOW - timedelta(seconds=30)).isoformat()), NOW)
    for text in ("", "soon", "2026-01-01T00:00:00", (NOW - timedelta(hours=1)).isoformat()):
        assert not is_needed(["example.com/other"], noted(text), NOW)
