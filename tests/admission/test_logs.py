"""A log whose reader stalls, or has gone."""

import json
import os
import signal
import subprocess
from http.client import HTTPConnection

from admission import logs
from tests.support.serving import ENVIRONMENT, JSON, SERVE, Reply, job, review_of


def test_lines_past_the_backlog_are_dropped_and_the_log_says_how_many():
    reading, writing = os.pipe()
    writer, line = logs.Writer(writing), json.dumps({"message": "x" * 1000}).encode() + b"\n"
    writer.start()
    sent = 2 * logs.MAX_BACKLOG // len(line)
    for _ in range(sent):
        writer.put(line)
    assert sent / 3 < writer.dropped <= sent / 2 + 1

    read = reported = 0
    with os.fdopen(reading, "rb") as log, os.fdopen(writing, "wb"):
        while read + reported < sent:
            entry = json.loads(log.readline())
            read += entry["message"] != "dropped log lines"
            reported += entry.get("count", 0)
    assert (read, reported) == (sent - writer.dropped, writer.dropped)


def test_lines_for_a_reader_that_has_gone_are_counted():
    reading, writing = os.pipe()
    os.close(reading)
    writer = logs.Writer(writing)
    writer.start()
    writer.put(b"1\n2\n")
    writer.wait(60)
    os.close(writing)
    assert writer.dropped == 2


def test_a_server_whose_log_is_not_read_goes_on_answering_and_can_stop():
    with subprocess.Popen([*SERVE, "--tls=false"], stderr=subprocess.PIPE, env=ENVIRONMENT) as server:
        try:
            port = next(entry["port"] for entry in map(json.loads, server.stderr) if "port" in entry)
            connection = HTTPConnection("127.0.0.1", port, timeout=30)
            for _ in range(1000):  # each leaves a line of 400 bytes, and a pipe holds 64 KiB
                connection.request("POST", "/mutate-job", review_of(job(name="n" * 200)), JSON)
                assert Reply.read(connection.getresponse()).patch
            connection.close()
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0
        finally:
            server.kill()
