"""A real Prometheus on loopback."""

import json
import struct
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import yaml

from e2e.harness.tools import tool
from tests.support.process import Process, free_port


class Prometheus(Process):
    def __init__(self, folder, *flags):
        self.address = f"127.0.0.1:{free_port()}"
        flags = [*flags, f"--config.file={folder}/prometheus.yaml", f"--storage.tsdb.path={folder}/tsdb"]
        super().__init__([tool("prometheus"), *flags, f"--web.listen-address={self.address}"], folder / "log")

    def get(self, path, **query):
        url = f"http://{self.address}/api/v1/{path}?{urlencode(query)}"
        with build_opener(ProxyHandler({})).open(url, timeout=30) as reply:
            return json.load(reply)["data"]

    def query(self, expression):
        """Each series' labels and its value now."""
        return [(each["metric"], float(each["value"][1])) for each in self.get("query", query=expression)["result"]]


def scrape(job, port, **more):
    return {"job_name": job, "static_configs": [{"targets": [f"127.0.0.1:{port}"]}]} | more


@contextmanager
def run_prometheus(folder, scrapes, rules):
    """Gives a Prometheus that has scraped each target. `rules` is a PrometheusRule's spec."""
    (folder / "rules.yaml").write_text(yaml.safe_dump(rules))
    every = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    configuration = {"global": every, "scrape_configs": scrapes, "rule_files": ["rules.yaml"]}
    (folder / "prometheus.yaml").write_text(yaml.safe_dump(configuration))
    with Prometheus(folder) as prometheus:
        prometheus.wait_until(lambda: len(prometheus.query("up == 1")) == len(scrapes))
        yield prometheus


def _varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)


def _field(number, content):
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _remote_write(series):
    """Protobuf, as one literal of Snappy. conda-forge's Prometheus comes without promtool, which would backfill."""
    written = []
    for labels, samples in sorted(series, key=lambda each: each[1][0]):  # nothing may precede the first sample
        named = (_field(1, _field(1, key.encode()) + _field(2, labels[key].encode())) for key in sorted(labels))
        timed = (_field(2, struct.pack("<BdB", 9, value, 16) + _varint(time * 1000)) for time, value in samples)
        written.append(_field(1, b"".join([*named, *timed])))
    message = b"".join(written)
    return _varint(len(message)) + struct.pack("<BI", 252, len(message) - 1) + message


@contextmanager
def backfilled(folder, series):
    """Gives a Prometheus that has these series and scrapes nothing. Each is its labels, and its times and values."""
    (folder / "prometheus.yaml").write_text("{}")
    with Prometheus(folder, "--web.enable-remote-write-receiver") as prometheus:
        prometheus.wait_until(lambda: prometheus.query("vector(1)"))
        build_opener(ProxyHandler({})).open(f"http://{prometheus.address}/api/v1/write", _remote_write(series)).close()
        yield prometheus
