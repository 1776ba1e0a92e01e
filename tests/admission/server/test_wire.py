"""AdmissionReview bytes to values and back."""

import base64
import json
from http import HTTPStatus

import pytest

from admission.server import wire
from handlers import Decision, Reason, Refusal
from tests.support.serving import job, review_of


def response(**decision):
    return json.loads(wire.answer("u", Decision(**decision)))["response"]


def test_an_update_is_read_whole():
    new, old = job(count=2), job()
    options = {"fieldManager": "kubectl"}
    body = review_of(new, uid="u", operation="UPDATE", oldObject=old, namespace="ml", options=options, dryRun=True)
    review = wire.parse(body)
    assert (review.uid, review.operation, review.dry_run) == ("u", "UPDATE", True)
    request = review.request
    assert (request.object, request.old, request.namespace, request.field_manager) == (
        new,
        old,
        "ml",
        "kubectl",
    )


def test_managed_fields_reach_the_rules_wherever_a_server_side_apply_may_show_in_them():
    applied = job()
    applied["metadata"]["managedFields"] = [{"manager": "argo", "operation": "Apply", "fieldsV1": {"f:spec": {}}}]
    request = wire.parse(review_of(applied, operation="UPDATE", oldObject=applied)).request
    assert (request.object, request.old) == (applied, applied)
    assert wire.parse(review_of(applied)).request.object == job()


@pytest.mark.parametrize("metadata", [None, "text", []])
def test_mistyped_metadata_is_left_for_the_rules(metadata):
    assert wire.parse(review_of(job() | {"metadata": metadata})).request.object["metadata"] == metadata


def test_a_patch_can_hold_any_value_that_was_read():
    value = json.loads("[" * 300 + "1" + "0" * 30 + "]" * 300)
    patch = [{"op": "add", "path": "/a", "value": value}]
    assert json.loads(base64.b64decode(response(patch=patch)["patch"])) == patch


def test_a_create_has_no_old_object_whatever_is_sent():
    assert wire.parse(review_of(job(), oldObject=job())).request.old is None


def test_an_object_without_a_kind_takes_the_requests():
    body = review_of({"spec": {}}, kind={"group": "batch", "version": "v1", "kind": "Job"})
    assert wire.parse(body).request.object == {"apiVersion": "batch/v1", "kind": "Job", "spec": {}}


@pytest.mark.parametrize(
    "fields",
    [{"operation": "DELETE"}, {"operation": "CONNECT"}, {"operation": "UPDATE", "subResource": "status"}],
    ids=str,
)
def test_deletes_connects_and_subresources_leave_nothing_to_decide(fields):
    assert wire.parse(review_of(None, **fields)).request is None


BAD = {
    "the body is not JSON": b"{",
    "the body is not JSON: .*UTF-8": b'"\xff"',
    "the body is not a JSON object": b"[]",
    "apiVersion is missing; expected admission.k8s.io/v1": b"{}",
    "apiVersion is 'admission.k8s.io/v1beta1'": review_of(job()).replace(b"k8s.io/v1", b"k8s.io/v1beta1"),
    "kind is 'Pod'": review_of(job()).replace(b"AdmissionReview", b"Pod"),
    "request is missing": b'{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}',
    "request.uid is 7": review_of(job(), uid=7),
    "request.uid is ''": review_of(job(), uid=""),
    r"request.uid is 'u+\.\.\.;": review_of(job(), uid="u" * 9999),
    "request.operation is a list": review_of(job(), operation=[]),
    "request.object is missing": review_of(None),
    "request.object is 'text'": review_of("text"),
    "request.oldObject is missing": review_of(job(), operation="UPDATE"),
    "request.dryRun is 'true'; expected true or false": review_of(job(), dryRun="true"),
    "request.namespace is an object; expected a string": review_of(job(), namespace={}),
}


@pytest.mark.parametrize(("cause", "body"), BAD.items(), ids=BAD)
def test_a_malformed_review_is_a_400_that_names_the_cause(cause, body):
    with pytest.raises(wire.BadReview, match=cause) as raised:
        wire.parse(body)
    assert raised.value.status == 400


def test_the_depth_limit_is_the_stated_one():
    def nested(depth):  # the review, its request and the object are three levels
        return review_of({"deep": "@"}).replace(b'"@"', b"[" * (depth - 3) + b"]" * (depth - 3))

    assert wire.parse(nested(wire.MAX_DEPTH)).request
    with pytest.raises(wire.BadReview, match="nested more than 1024 levels"):
        wire.parse(nested(wire.MAX_DEPTH + 1))


def test_the_size_limit_is_the_stated_one():
    body = review_of(job()).ljust(7 * 2**20)
    assert wire.parse(body).request
    with pytest.raises(wire.BadReview, match="over 7 MiB"):
        wire.parse(body + b" ")


def test_nothing_to_do_has_neither_patch_nor_patch_type():
    assert json.loads(wire.answer("u", Decision())) == {
        "apiVersion": "admission.k8s.io/v1",
        "kind": "AdmissionReview",
        "response": {"uid": "u", "allowed": True},
    }


def test_a_patch_is_base64_json():
    patch = [{"op": "add", "path": "/a", "value": "é" * 100}]
    sent = response(patch=patch)
    assert (sent["patchType"], json.loads(base64.b64decode(sent["patch"], validate=True))) == (
        "JSONPatch",
        patch,
    )


def test_every_refusal_is_in_the_message():
    refusals = [Refusal(Reason.BAD_COUNT, f"spec.{field}", "is wrong", "mend it") for field in "ab"]
    sent = response(refusals=refusals)
    assert (sent["allowed"], sent["status"]["code"], sent["status"]["reason"]) == (False, 403, "Forbidden")
    assert sent["status"]["message"].splitlines() == [str(refusal) for refusal in refusals]


def test_warnings_lose_the_characters_that_would_get_them_dropped():
    assert response(warnings=["a\nb\tc\x1bé", "a b c é"])["warnings"] == ["a b c é"]


def test_warnings_stay_within_what_the_api_server_passes_on_whole():
    *shown, last = response(warnings=[f"{i} " + "x" * 5000 for i in range(50)])["warnings"]
    assert len("".join([*shown, last])) <= 4096
    assert last == f"slicetoll left out {50 - len(shown)} more warnings"
    assert shown[0].startswith("0 x")


def test_a_failure_can_name_a_file_that_is_not_utf_8():
    assert json.loads(wire.failure(HTTPStatus.SERVICE_UNAVAILABLE, "caf\udce9.yaml"))["message"] == r"caf\udce9.yaml"


def test_a_body_of_too_many_maps_and_lists_is_refused_unparsed():
    with pytest.raises(wire.BadReview, match="over 1,000,000 maps and lists") as raised:
        wire.parse(b"[" + b"{},[]," * (wire.MAX_BRACKETS // 2))
    assert raised.value.status == 413
