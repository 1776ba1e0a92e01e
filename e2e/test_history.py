"""`slicetoll usage --since`, on a real Prometheus with a backfilled week. The exporters' series are made by hand."""

import csv
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import urlopen

import pytest

from e2e.commands import run
from e2e.harness import free_port
from e2e.harness.gpus import H100, flavor
from e2e.harness.pki import write_certificate
from e2e.harness.prometheus import backfilled
from e2e.test_dashboard import shown
from tests.support.workloads import MEM

pytestmark = pytest.mark.local

HOUR, WEEK = 3600, 168
GAP = range(100, 112)
"""In hours before now. Prometheus was down."""
EXPORTER = {"namespace": "gpu-operator", "pod": "nvidia-dcgm-exporter-x7k2p"}


def week():
    now, series = int(time.time()) // 60 * 60, []

    def add(name, value_at, hours=range(-1, WEEK + 1), **labels):
        """`value_at` is given the hours before now."""
        times = (
            (now - hour * HOUR - minute * 60, hour) for hour in hours if hour not in GAP for minute in range(0, 60, 2)
        )
        series.append((labels | {"__name__": name}, sorted((at, value_at(hour)) for at, hour in times if at <= now)))

    def queue(team, its_flavor, quota, held_at, **more):
        labels = {"cluster_queue": team, "flavor": its_flavor, "resource": MEM, "replica_role": "leader"} | more
        add("kueue_cluster_queue_nominal_quota", lambda hour: quota, **labels)
        add("kueue_cluster_queue_resource_reservation", held_at, **labels)

    def device(number, profile, hours, mib, active_at, **holder):
        labels = {"modelName": "NVIDIA H100 80GB HBM3", "UUID": f"GPU-{number}", **holder}
        labels |= {"GPU_I_PROFILE": profile, "GPU_I_ID": "1"} if profile else {}
        add("DCGM_FI_DEV_FB_USED", lambda hour: mib if hour == hours[1] else mib // 2, hours, **labels)
        add("DCGM_FI_DEV_FB_FREE", lambda hour: 40_000 - (mib if hour == hours[1] else mib // 2), hours, **labels)
        add("DCGM_FI_PROF_GR_ENGINE_ACTIVE", active_at, hours, **labels)

    def renamed(namespace, pod):
        return EXPORTER | {"exported_namespace": namespace, "exported_pod": pod}

    queue("vision", "h100", 80, lambda hour: 120 if 10 <= hour < 30 else 40)
    queue("vision", "h100", 80, lambda hour: 120 if 10 <= hour < 30 else 40, instance="a second leader")
    queue("vision", "h100", 999, lambda hour: 999, replica_role="follower")
    queue("vision", "h100", 999, lambda hour: 999, resource="cpu")
    queue("vision", "cpu-only", 0, lambda hour: 0)
    queue("=1+1", "gone", 10, lambda hour: 10)
    device(0, "3g.40gb", range(10, 50), 36_000, lambda hour: 0.9 if hour < 20 else 0, **renamed("vision", "nb-0"))
    for number, pod in enumerate(("serve-7d9c5b6f4d-x2k4p", "serve-7d9c5b6f4d-b8q7z"), 1):
        device(number, "3g.40gb", range(20, 45), 6_000, lambda hour: 0.5, namespace="speech", pod=pod)
    device(3, "", range(60, 70), 39_000, lambda hour: 0, **renamed("vision", "whole-bq7zx"))
    device(4, "3g.40gb", range(10, 50), 38_000, lambda hour: 0.9, **renamed("vision", "busy-bq7zx"))
    device(5, "1g.10gb", range(10, 50), 0, lambda hour: 0, **EXPORTER)
    return series


@pytest.fixture(scope="module")
def prometheus(cluster, tmp_path_factory):
    with cluster.temporary(flavor(H100)), backfilled(tmp_path_factory.mktemp("week"), week()) as running:
        yield running


@pytest.fixture
def usage(cluster, prometheus):
    def ask(*flags, at=f"http://{prometheus.address}", code=0):
        return run(cluster.kubeconfig, "usage", "--since=7d", f"--prometheus={at}", *flags, code=code)

    return ask


def about(number):
    """Prometheus goes on with a series' last value for five minutes."""
    return pytest.approx(number, rel=0.01)


def test_the_totals_are_those_of_the_week_and_the_gap_is_named(usage):
    history, hours = json.loads(usage("-ojson").stdout), WEEK - len(GAP)
    odd, vision = history["teams"]
    assert odd == {
        "team": "=1+1",
        "model": "gone",
        "gbHours": about(10 * hours),
        "borrowedGbHours": 0,
        "cardHours": None,
    }
    gb_hours = 40 * hours + 80 * 20
    assert vision == {"team": "vision", "model": "h100", "gbHours": about(gb_hours)} | {
        "borrowedGbHours": about(40 * 20),
        "cardHours": about(gb_hours / 80),
    }
    assert len(history["gaps"]) == 1
    assert "no data for 11.9 hours, which these totals leave out" in usage().stdout


def test_waste_is_by_workload_under_either_naming_and_spares_the_busy_and_the_unheld(usage):
    serve, notebook, whole = json.loads(usage("-ojson").stdout)["waste"]
    assert (notebook["workload"], notebook["idleGbHours"], notebook["fits"]) == ("nb", about(30 * 40), None)
    assert (serve["namespace"], serve["workload"], serve["hours"]) == ("speech", "serve", about(50))
    assert (serve["peakMib"], serve["fits"], serve["oversizeGbHours"]) == (6000, "1g.10gb", about(50 * 30))
    assert (whole["workload"], whole["profile"], whole["idleGbHours"]) == ("whole", "7g.80gb", about(10 * 80))
    assert [each["workload"] for each in json.loads(usage("-ojson", "-nspeech").stdout)["waste"]] == ["serve"]


def test_in_csv_a_name_is_text_and_the_unknown_is_empty(usage):
    rows = list(csv.DictReader(usage("-ocsv").stdout.splitlines()))
    assert [row["row"] for row in rows] == ["use", "use", "gap", "waste", "waste", "waste"]
    assert (rows[0]["team"], rows[0]["cardHours"], rows[2]["gbHours"]) == ("'=1+1", "", "")


def test_the_dashboard_agrees(prometheus):
    assert shown(prometheus, "GB-hours")["vision: h100"] == about(40 * (WEEK - len(GAP)) + 80 * 20)
    assert shown(prometheus, "GB-hours borrowed") == {"vision: h100": about(800)}
    assert shown(prometheus, "Hours idle") == {"vision/nb-0": about(30), "vision/whole-bq7zx": about(10)}
    peaks = shown(prometheus, "Peak memory")
    assert (len(peaks), peaks["speech/serve-7d9c5b6f4d-x2k4p"]) == (5, 0.15)


def test_it_takes_a_token_and_a_ca(usage, prometheus, tmp_path):
    class Guard(BaseHTTPRequestHandler):
        def do_POST(self):
            form, is_known = (
                self.rfile.read(int(self.headers["Content-Length"])),
                self.headers["Authorization"] == "Bearer s3",
            )
            body = (
                urlopen(f"http://{prometheus.address}{self.path.removeprefix('/behind')}", form).read()
                if is_known
                else b""
            )
            self.send_response(200 if is_known else 401), self.send_header("Content-Length", str(len(body)))
            self.end_headers(), self.wfile.write(body)

        def log_message(self, *_):
            pass

    certificate, key = write_certificate(tmp_path)
    (trust := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate, key)
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfs3\r\n")
    with HTTPServer(("127.0.0.1", 0), Guard) as server:
        server.socket = trust.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        at, ca = f"https://127.0.0.1:{server.server_port}/behind/", f"--ca-file={certificate}"
        try:
            assert "CERTIFICATE_VERIFY_FAILED" in usage(at=at, code=2).stderr
            assert "HTTP 401; give a token" in usage(ca, at=at, code=2).stderr
            assert "vision" in usage(ca, f"--token-file={tmp_path}/token", at=at).stdout
        finally:
            server.shutdown()


def test_what_is_wrong_is_one_line(usage, tmp_path):
    (tmp_path / "settings.yaml").write_text("quotaResource: example.com/gb")
    for done, cause in [
        (usage(at=f"http://127.0.0.1:{free_port()}", code=2), "does not answer"),
        (usage(at="prometheus:9090", code=2), "is not an address"),
        (usage("--since=a week", code=2), "is not a length of time"),
        (usage("--since=999d", code=2), "at most 400d"),
        (usage(f"--config={tmp_path}/settings.yaml", code=2), "no quota of example.com/gb"),
        (usage(f"--token-file={tmp_path}/absent", code=2), "--token-file: cannot read"),
    ]:
        assert (cause in done.stderr, done.stderr.count("\n"), done.stdout) == (True, 1, "")
