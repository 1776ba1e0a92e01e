"""A real Prometheus on loopback."""

import json
from contextlib import contextmanager
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import yaml

from e2e.harness.tools import tool
from tests.support.process import Process, free_port


class Prometheus(Process):
    def __init__(self, folder):
        self._address = f"127.0.0.1:{free_port()}"
        flags = [f"--config.file={folder}/prometheus.yaml", f"--storage.tsdb.path={folder}/tsdb"]
        super().__init__([tool("prometheus"), *flags, f"--web.listen-address={self._address}"], folder / "log")

    def get(self, path, **query):
        url = f"http://{self._address}/api/v1/{path}?{urlencode(query)}"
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
