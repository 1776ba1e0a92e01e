"""What a real server process answers, counts and logs."""

import json
import sys

import jsonpatch
import pytest

from admission.server import wire
from handlers import Context, decide
from tests.support.serving import JSON, SERVE, Server, head_of, job, reply_on, review_of

REQUESTS = "slicetoll_admission_requests_total"


@pytest.fixture(scope="module")
def server():
    with Server() as server:
        yield server
        assert not server.logged(level="error")


def test_a_queued_job_is_charged(server):
    reply = server.post(review_of(job("3g.40gb", 2), uid="charged"))
    patched = jsonpatch.apply_patch(job("3g.40gb", 2), reply.patch)
    limits = patched["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"]
    assert (reply.response["uid"], limits) == ("charged", {"gpu.das.openshift.io/mem": "80"})


def test_a_refusal_is_a_200(server):
    response = server.post(review_of(job(count=-1))).response
    assert response["allowed"] is False
    assert response["status"]["message"] == str(decide(job(count=-1)).refusals[0])


def test_a_refusal_is_counted_under_its_reason_alone(server):
    def counts():
        return [server.metric("slicetoll_refusals_total", **labels) for labels in ({"reason": "BadCount"}, {})]

    before = counts()
    server.post(review_of(job(count=-1)))
    server.post(review_of(job()))
    assert counts() == [count + 1 for count in before]


def test_a_subresource_is_allowed_untouched(server):
    body = review_of(job(count=-1), uid="u", operation="UPDATE", subResource="status", oldObject=job())
    assert server.post(body).response == {"uid": "u", "allowed": True}


def test_every_kind_has_its_route(server):
    for kind in Context().kinds:
        empty = {"apiVersion": kind.api_version, "kind": kind.name}
        assert server.post(review_of(empty), kind.route).response["allowed"], kind.name


def test_other_routes_and_methods_are_refused(server):
    assert server.post(review_of(job()), "/mutate-toaster").cause == "no kind is served at '/mutate-toaster'"
    assert server.post(review_of(job()), "/other").status == 404
    assert server.get("/mutate-job").status == 405


@pytest.mark.parametrize("path", ["/healthz", "/readyz"])
def test_probes_answer_on_both_ports(server, path):
    assert (server.get(path).status, server.probe(path).status) == (200, 200)


def test_the_plain_port_takes_no_reviews(server):
    assert server.probe("/mutate-job").status == 404


@pytest.mark.parametrize(
    ("body", "headers", "status", "cause"),
    [
        (b"", JSON, 400, "not JSON"),
        (b"{]", JSON, 400, "line 1 column 2"),
        (b"[" * 100_000, JSON, 400, "the body is n"),
        (b"{}", {"Content-Type": "text/yaml"}, 415, "'text/yaml'; expected application/json"),
        (b"{}", {}, 415, "expected application/json"),
    ],
    ids=["empty", "broken", "deep", "yaml", "untyped"],
)
def test_a_bad_request_gets_a_4xx_with_the_cause(server, body, headers, status, cause):
    reply = server.post(body, headers=headers)
    assert reply.status == status
    assert cause in reply.cause


def test_a_content_type_may_have_parameters(server):
    assert server.post(review_of(job()), headers={"Content-Type": "Application/JSON; charset=utf-8"}).patch


def test_a_declared_oversize_body_is_refused_before_it_is_sent(server):
    with server.open_socket() as connection:
        connection.sendall(head_of(wire.MAX_BODY + 1))
        assert reply_on(connection).status == 413


def test_a_chunked_body_is_read_up_to_the_limit(server):
    body = review_of(job()).ljust(wire.MAX_BODY)
    assert server.post(iter([body[:10], body[10:]])).patch
    assert server.post(iter([body, b" "])).status == 413


def test_a_client_that_expects_100_continue_gets_it(server):
    body = review_of(job())
    with server.open_socket() as connection:
        connection.sendall(head_of(len(body))[:-2] + b"Expect: 100-continue\r\n\r\n")
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert reply_on(connection).patch


def test_pipelined_requests_are_each_answered_in_one_piece(server):
    bodies = [review_of(job(), uid=uid) for uid in ("first", "second", "third")]
    with server.open_socket() as connection:
        connection.sendall(b"".join(head_of(len(body)) + body for body in bodies))
        records = [connection.recv(2**14).partition(b"\r\n\r\n")[2] for _ in bodies]
    assert [json.loads(record)["response"]["uid"] for record in records] == ["first", "second", "third"]


def test_endless_headers_are_refused(server):
    with server.open_socket() as connection:
        connection.sendall(b"POST /mutate-job HTTP/1.1\r\nX: ".ljust(64 * 2**10 + 1, b"x"))
        assert reply_on(connection).body == b"the headers are over 64 KiB"


@pytest.mark.parametrize("field", ["image", "resources"])
def test_an_object_at_the_depth_limit_is_decided(server, field):
    deep = job()
    deep["spec"]["template"]["spec"]["containers"][0][field] = "@"
    levels = wire.MAX_DEPTH - 8
    body = review_of(deep, operation="UPDATE", oldObject=deep).replace(b'"@"', b"[" * levels + b"]" * levels)
    assert server.post(body).status == 200


@pytest.mark.parametrize(
    ("body", "operation", "outcome"),
    [
        (review_of(job()), "CREATE", "patched"),
        (review_of(job(queue=None)), "CREATE", "allowed"),
        (review_of(job(count=-1)), "CREATE", "refused"),
        (review_of(None, operation="DELETE"), "DELETE", "allowed"),
        (review_of(job(), operation="EXPLODE"), "unknown", "invalid"),
    ],
    ids=["patched", "allowed", "refused", "deleted", "invalid"],
)
def test_a_review_is_counted_and_timed(server, body, operation, outcome):
    def counts():
        counted = server.metric(REQUESTS, kind="Job", operation=operation, outcome=outcome)
        return counted, server.metric("slicetoll_admission_duration_seconds_count")

    counted, timed = counts()
    server.post(body)
    assert counts() == (counted + 1, timed + 1)


def test_nothing_that_a_client_sends_becomes_a_label(server):
    server.post(review_of({"apiVersion": "sentinel/v1", "kind": "sentinel"}, namespace="sentinel"))
    server.post(review_of(job(), operation="sentinel"))
    server.post(review_of(job()), "/mutate-sentinel")
    assert b"sentinel" not in server.probe("/metrics").body


def test_the_state_metrics_are_there(server):
    assert server.metric("slicetoll_build_info") == server.metric("slicetoll_settings_valid") == 1
    assert server.metric("slicetoll_certificate_expiry_timestamp_seconds") > 0


def test_reviews_are_logged_by_uid_and_never_with_their_content(server):
    for uid, count in (("log-patched", 1), ("log-refused", "hunter2")):
        secretive = job(count=count, name='a"\nb')
        secretive["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "KEY", "value": "hunter2"}]
        server.post(review_of(secretive, uid=uid))
    assert server.wait_for("patched", uid="log-patched")["name"] == 'a"\nb'
    assert server.wait_for("refused", uid="log-refused")["reasons"] == ["BadCount"]
    text = server.log_file.read_text()
    assert "hunter2" not in text
    assert all({"time", "level", "message"} <= json.loads(line).keys() for line in text.splitlines())


def test_a_server_without_a_cluster_says_so(server):
    assert any("without cluster facts" in entry["message"] for entry in server.logged(level="warning"))


def test_our_own_bug_is_a_500_logged_with_the_uid_and_no_content():
    buggy = "import handlers; handlers.review = lambda r, _, facts: int(str(r.object)); import admission.__main__"
    with Server(command=[sys.executable, "-c", buggy, *SERVE[3:]]) as server:
        reply = server.post(review_of(job(name="hunter2"), uid="unlucky"))
        assert reply.status == 500
        assert "unlucky" in reply.cause
        assert server.wait_for("error", uid="unlucky")["error"] == "ValueError"
        assert "hunter2" not in server.log_file.read_text()
        assert server.metric(REQUESTS, outcome="error") == 1
