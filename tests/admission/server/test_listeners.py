"""A real server under rotation, stalls, overload and SIGTERM."""

import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import pytest

from admission.server import webhook, wire
from tests.support.process import eventually
from tests.support.serving import Authority, Secret, Server, head_of, job, reply_on, review_of

CA = Authority()
BODY = review_of(job())
EXPIRY = "slicetoll_certificate_expiry_timestamp_seconds"
ERRORS = "slicetoll_certificate_reload_errors_total"
IN_FLIGHT = "slicetoll_requests_in_flight"


@pytest.fixture(scope="module")
def server():
    with Server() as server:
        yield server
        assert not server.logged(level="error")


@contextmanager
def traffic(server):
    """Reviews on new connections throughout the block, none of which may fail."""
    done = threading.Event()

    def send():
        while server.post(BODY).patch and not done.wait(0.01):
            pass

    with ThreadPoolExecutor() as pool:
        sender = pool.submit(send)
        try:
            yield
        finally:
            done.set()
        sender.result()


def test_rotation_fails_no_request_and_a_bad_pair_is_never_served(tmp_path):
    secret = Secret(tmp_path, CA.issue())
    with Server(*secret.flags, ca=CA.pem) as server, traffic(server), server.open_socket() as pooled:
        pooled.sendall(head_of(len(BODY)) + BODY)
        assert reply_on(pooled).patch

        good = secret.write(Authority(CA).issue("rsa", days=(-1, 30)))
        eventually(lambda: server.serial() == good.serial)
        secret.write(replace(CA.issue(), key=good.key))
        assert "does not belong" in server.wait_for("keeping the last good certificate")["cause"]
        assert (server.serial(), server.metric(EXPIRY)) == (good.serial, good.expires.timestamp())
        assert server.metric(ERRORS) > 0

        mended = secret.write(CA.issue())
        eventually(lambda: server.serial() == mended.serial)
        pooled.sendall(head_of(len(BODY)) + BODY)
        assert reply_on(pooled).patch


def test_the_server_is_ready_before_its_secret_exists(tmp_path):
    secret = Secret(tmp_path)
    with Server(*secret.flags, ca=CA.pem) as server:
        assert (server.probe("/readyz").status, server.metric(EXPIRY)) == (200, 0)
        assert "No such file" in server.wait_for("waiting for a certificate")["cause"]
        assert server.metric(ERRORS) == 0
        issued = secret.write(CA.issue())
        eventually(lambda: server.metric(EXPIRY))
        assert server.serial() == issued.serial


def test_stalled_clients_are_cut_off_and_idle_ones_are_not(server):
    with ExitStack() as stack:
        idle = stack.enter_context(server.open_socket())
        idle.sendall(head_of(len(BODY)) + BODY)
        assert reply_on(idle).patch
        stalled = [socket.create_connection(("127.0.0.1", port), 60) for port in (server.port, server.probe_port)]
        for sent in (b"", b"POST /mutate-job HTTP/1.1\r\nHo", head_of(len(BODY)) + BODY[:10]):
            stalled.append(server.open_socket())
            stalled[-1].sendall(sent)
        for connection in stalled:
            with connection, suppress(ConnectionResetError):
                assert connection.recv(1) == b""
        idle.sendall(head_of(len(BODY)) + BODY)
        assert reply_on(idle).patch
    assert server.metric(IN_FLIGHT) == 0


def test_clients_that_hang_up_leave_nothing_behind(server):
    for sent in (BODY[:10], BODY) * 10:
        with server.open_socket() as connection:
            connection.sendall(head_of(len(BODY)) + sent)
    eventually(lambda: server.metric(IN_FLIGHT) == 0)
    assert server.post(BODY).patch


@pytest.mark.parametrize(
    ("clients", "size"), [(webhook.MAX_IN_FLIGHT, 1), (8, webhook.MAX_HELD // 8)], ids=["requests", "bytes"]
)
def test_overload_is_a_503_to_retry_until_it_passes(clients, size):
    with Server("--tls=false") as server:
        with ExitStack() as stack:
            for _ in range(clients):
                connection = stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60))
                connection.sendall(head_of(wire.MAX_BODY) + b" " * (size - 1))
            eventually(lambda: server.metric(IN_FLIGHT) == clients)
            reply = eventually(lambda: (reply := server.post(BODY)).status != 200 and reply)
            assert (reply.status, reply.headers["Retry-After"]) == (503, "1")
            assert server.probe("/readyz").status == 200
        eventually(lambda: server.metric(IN_FLIGHT) == 0)
        assert server.post(BODY).patch


def test_sigterm_keeps_serving_then_finishes_what_is_in_flight_and_exits_0():
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", server.port)) == 0

    with Server() as server, server.open_socket() as idle:
        idle.sendall(head_of(len(BODY)) + BODY)
        assert reply_on(idle).patch
        server.process.send_signal(signal.SIGTERM)
        assert server.wait_for("draining")["seconds"] == 5
        reply = server.post(BODY)
        assert (reply.status, reply.headers["Connection"]) == (200, "close")
        with server.open_socket() as slow, server.open_socket() as stalled:
            for connection in (slow, stalled):
                connection.sendall(head_of(len(BODY)) + BODY[:10])
            eventually(lambda: not listening())
            slow.sendall(BODY[10:])
            assert reply_on(slow).patch
            assert reply_on(stalled).headers["Retry-After"] == "1"
        assert server.process.wait(60) == 0
        assert server.logged("stopped")
        assert not server.logged(level="error")
