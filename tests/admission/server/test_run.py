"""Flags, settings and credentials: what stops the server, and what it waits for."""

import socket
import subprocess
import sys

import jsonpatch
import pytest

from tests.support.process import eventually
from tests.support.serving import ENVIRONMENT, SERVE, Authority, Secret, Server, job, review_of, silent_api_server


@pytest.fixture
def config(tmp_path):
    return tmp_path / "settings.yaml"


@pytest.fixture
def silent_cluster(tmp_path):
    with silent_api_server(tmp_path) as kubeconfig:
        yield kubeconfig


def run(*flags):
    return subprocess.run([*SERVE, *map(str, flags)], env=ENVIRONMENT, capture_output=True, text=True, timeout=60)


def refusal(*flags):
    done = run(*flags)
    [line] = [line for line in done.stderr.splitlines() if not line.startswith("{")]
    assert done.returncode == 2
    return line


@pytest.mark.parametrize("flags", [(), ("--check",), ("--check", "--keep-running")], ids=str)
def test_bad_settings_are_refused_in_one_line(config, flags):
    config.write_text("mode: enforce\nbackned: dra\n")
    assert f"{config}:2:1: backned: unknown key" in refusal("--config", config, *flags)


def test_check_passes_good_settings(config):
    config.write_text("backend: dra\n")
    assert run("--config", config, "--check").returncode == 0


def test_a_certificate_needs_its_key():
    assert "--tlscert and --tlskey go together" in refusal("--tlscert", "tls.crt")


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}: Address already in use" in refusal("--port", port)


def test_unusable_credentials_are_refused_in_one_line(tmp_path):
    assert "absent" in refusal("--kubeconfig", tmp_path / "absent")


def test_the_das_webhooks_command_line_works(tmp_path):
    ca = Authority()
    with Server("--tls", *Secret(tmp_path, ca.issue()).flags, "--cacert", "ca.crt", ca=ca.pem) as server:
        assert server.post(review_of(job())).patch


def test_tls_can_be_turned_off():
    with Server("--tls=false") as server:
        assert server.trust is None
        assert server.post(review_of(job())).patch


def test_an_in_house_kind_is_served_once_the_settings_are_mended(config):
    config.write_text("mode: [")
    trainer = {**job(), "apiVersion": "example.com/v1", "kind": "Trainer"}
    with Server("--config", config, "--keep-running") as server:
        reply = server.post(review_of(trainer), "/mutate-trainer")
        assert (reply.status, reply.headers["Retry-After"]) == (503, None)
        assert str(config) in reply.cause
        assert (server.probe("/readyz").status, server.metric("slicetoll_settings_valid")) == (200, 0)

        mended = config.with_suffix(".new")
        mended.write_text(
            "kinds:\n- {apiVersion: example.com/v1, kind: Trainer, plural: trs, templates: [spec.template]}"
        )
        mended.replace(config)
        eventually(lambda: server.metric("slicetoll_settings_valid"))
        assert server.post(review_of(trainer), "/mutate-trainer").patch


def test_keep_running_waits_for_credentials(silent_cluster, tmp_path):
    late = tmp_path / "late"
    with Server("--kubeconfig", late, "--keep-running") as server:
        eventually(lambda: server.metric("slicetoll_settings_valid") == 0)
        reply = server.post(review_of(job()))
        assert (reply.status, server.probe("/readyz").status) == (503, 200)
        assert str(late) in reply.cause
        silent_cluster.rename(late)
        eventually(lambda: server.metric("slicetoll_settings_valid") == 1)


def test_a_silent_api_server_fails_reviews_in_time_since_it_has_the_settings_that_hold(silent_cluster):
    with Server("--kubeconfig", silent_cluster) as server:
        assert server.probe("/readyz").status == 200
        for _ in range(2):
            reply = server.post(review_of(job()), "/mutate-job?timeout=1s")
            assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
        assert server.metric("slicetoll_admission_requests_total", outcome="unavailable") == 2
        assert server.stop() == 0


def test_audit_mode_allows_what_it_cannot_review(silent_cluster, config):
    config.write_text("mode: audit")
    with Server("--kubeconfig", silent_cluster, "--config", config) as server:
        response = server.post(review_of(job()), "/mutate-job?timeout=1s").response
        assert response["allowed"]
        assert "could not review" in response["warnings"][0]


def test_without_a_cluster_a_warning_names_the_template_to_create(config):
    config.write_text("backend: dra")
    with Server("--config", config) as server:
        pod = {"apiVersion": "v1", "kind": "Pod", **job()["spec"]["template"]}
        reply = server.post(review_of(pod), "/mutate-pod")
        [claim] = jsonpatch.apply_patch(pod, reply.patch)["spec"]["resourceClaims"]
        [warning] = reply.response["warnings"]
        assert f"create ResourceClaimTemplate default/{claim['resourceClaimTemplateName']}" in warning


def test_with_nowhere_to_write_the_ca_goes_in_the_log():
    read_only = "import os; os.mkdir = lambda *_: os.stat('/read/only'); import admission.__main__"
    with Server("--tls", command=[sys.executable, "-c", read_only, *SERVE[3:]]) as server:
        assert "ca_file" not in server.wait_for("made a self-signed certificate")
        assert server.post(review_of(job())).patch


def test_audit_mode_logs_and_counts_what_it_would_have_done(config):
    config.write_text("mode: audit")
    with Server("--config", config) as server:
        for obj in (job() | {"spec": {}}, job(name="fine"), job(count=-1, name="wrong")):
            response = server.post(review_of(obj)).response
            assert response["allowed"]
            assert "patch" not in response
        assert server.wait_for("audit: would be refused", name="wrong")["reasons"]
        assert [entry["name"] for entry in server.logged("audit: would be patched")] == ["fine"]
        counted = [s for s in server.samples() if s.name == "slicetoll_audit_decisions_total"]
        assert {s.labels["outcome"]: s.value for s in counted} == {"patched": 1, "refused": 1}
        assert server.metric("slicetoll_admission_requests_total", outcome="allowed") == 3
