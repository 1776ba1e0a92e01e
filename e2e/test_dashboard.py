"""The dashboard's queries and the alerts, on a real Prometheus that scrapes Kueue, the server and the controller."""

import json
import re
from contextlib import ExitStack

import pytest
import yaml

from e2e.commands import applied_queues
from e2e.conftest import KUEUE_PROGRAM
from e2e.harness import ApiError, eventually
from e2e.harness.controller import run_controller
from e2e.harness.gpus import A100, DEVICE_CLASS, MODELS, dra_node
from e2e.harness.kueue import run_kueue
from e2e.harness.prometheus import run_prometheus, scrape
from e2e.harness.server import CONFIG
from e2e.quota import is_admitted
from e2e.rendering import chart
from tests.support.process import free_port
from tests.support.workloads import MEM

TEXT = (CONFIG / "components/prometheus/dashboard.json").read_text()
DASHBOARD = json.loads(TEXT)
TARGETS = {panel["title"]: target for panel in DASHBOARD["panels"] for target in panel.get("targets", ())}
RULES = yaml.safe_load((CONFIG / "components/prometheus/alerts.yaml").read_text())["spec"]
RECONCILERS = ("nodes", "quotas", "repairs", "node-summaries", "workloads", "claim-templates", "make-room")
OF_THE_PAST = {"GB-hours", "GB-hours borrowed", "Hours idle", "Peak memory"}
"""test_history.py checks these."""


def shown(prometheus, title):
    """A panel's values by their legend, with the variables at their defaults, as Grafana would ask."""
    target, defaults = TARGETS[title], {each["name"]: each["query"] for each in DASHBOARD["templating"]["list"]}
    expression = re.sub(
        r"\$([a-z_]+)", lambda name: (defaults | {"__rate_interval": "5m", "__range": "7d"})[name[1]], target["expr"]
    )
    legend = target["legendFormat"].replace("{{", "{").replace("}}", "}")
    return {legend.format_map(labels): value for labels, value in prometheus.query(expression)}


def job(team, name, pods, profile="1g.10gb"):
    container = {"name": "main", "image": "none", "resources": {"limits": {f"nvidia.com/mig-{profile}": 1}}}
    metadata = {"name": name, "namespace": team, "labels": {"kueue.x-k8s.io/queue-name": "gpu"}}
    spec = {"parallelism": pods, "template": {"spec": {"restartPolicy": "Never", "containers": [container]}}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def test_the_chart_has_the_dashboard_for_its_quota_resource():
    objects = chart(prometheus=True, settings={"quotaResource": "example.com/gb"})
    (stored,) = (obj for obj in objects if "grafana_dashboard" in obj["metadata"].get("labels", ()))
    assert json.loads(stored["data"]["slicetoll.json"]) == json.loads(TEXT.replace(MEM, "example.com/gb")) != DASHBOARD


@pytest.fixture
def prometheus(cluster, slicetoll, tmp_path):
    """Two teams share two A100s, so each has 40 GB."""
    kueue_port, controller_port = free_port(), free_port()
    metrics = {"bindAddress": f"127.0.0.1:{kueue_port}", "enableClusterQueueResources": True}
    with ExitStack() as stack:
        stack.enter_context(cluster.temporary(DEVICE_CLASS, *dra_node("gpu-1", A100, 2)))
        stack.enter_context(run_kueue(cluster, KUEUE_PROGRAM, {"metrics": metrics}))
        server = stack.enter_context(slicetoll({"backend": "dra", "gpus": {"models": MODELS}}))
        teams = ("--team=red", "--team=blue", f"--config={server.settings_file}")
        stack.enter_context(applied_queues(cluster, *teams))
        stack.enter_context(run_controller(cluster, server, "--listen=127.0.0.1", f"--probe-port={controller_port}"))
        # Kueue serves its metrics to those whom RBAC allows, under a self-signed certificate.
        token = yaml.safe_load(cluster.kubeconfig.read_text())["users"][0]["user"]["token"]
        signed_in = {"scheme": "https", "bearer_token": token, "tls_config": {"insecure_skip_verify": True}}
        scrapes = [
            scrape("kueue", kueue_port, **signed_in),
            scrape("slicetoll", server.probe_port),
            scrape("slicetoll-controller", controller_port),
        ]
        yield stack.enter_context(run_prometheus(tmp_path, scrapes, RULES))


@pytest.mark.kueue
def test_every_panel_shows_what_happens_and_no_alert_is_raised(cluster, prometheus):
    checked = set()

    def expect(title, wanted):
        """`wanted` is the values, or a test of them."""

        def check():
            values = shown(prometheus, title)
            assert wanted(values) if callable(wanted) else values == wanted, (title, values)
            return True

        checked.add(title)
        eventually(check, interval=0.25)

    def refuse(profile):
        with pytest.raises(ApiError, match="denied"):
            cluster.create(job("red", "refused", 1, profile))

    sweep = cluster.create(job("red", "sweep", 6))
    eventually(lambda: is_admitted(cluster, sweep))
    cluster.create(job("red", "next", 3))
    expect("GB of quota", {"red": 40, "blue": 40})
    expect("GB held", {"red": 60, "blue": 0})
    expect("GB borrowed", {"red": 20, "blue": 0})
    expect("GB waiting", {"red": 30, "blue": 0})
    expect("Workloads waiting", {"red": 1, "blue": 0})
    expect("Evictions in the last hour", {})

    cluster.create(job("blue", "owner", 4))
    expect("GB held", {"red": 30, "blue": 40})
    expect("GB waiting", {"red": 60, "blue": 0})
    expect("GB borrowed", {"red": 0, "blue": 0})
    expect("Evictions in the last hour", {"red: Preempted": 1})

    expect("Refusals a minute", {})
    for profile in ("9g.9gb", "9g.9gb", "9g.9gb", "big"):
        refuse(profile)
    expect("Refusals a minute", lambda rates: rates.keys() == {"NoModel", "BadProfile"})
    expect("Refusals a minute", lambda rates: rates["NoModel"] == pytest.approx(3 * rates["BadProfile"]))
    expect("Reviews a minute", lambda rates: rates["patched"] > 0 and "refused" in rates and "error" not in rates)
    expect("Time for a review", lambda seconds: 0 < seconds["99%"] <= 10)

    expect("Pods up", {"slicetoll": 1, "slicetoll-controller": 1})
    expect("Time since the last pass", lambda ages: ages.keys() == {*RECONCILERS} and 0 <= max(ages.values()) < 60)
    expect("Failing objects", dict.fromkeys(RECONCILERS, 0))
    with cluster.temporary(*dra_node("gpu-2", A100, 2)):
        expect("Writes a minute", lambda rates: rates.get("nodes: written", 0) > 0)
    assert checked == TARGETS.keys() - OF_THE_PAST

    (group,) = prometheus.get("rules")["groups"]
    assert [rule["health"] for rule in group["rules"]] == ["ok"] * len(RULES["groups"][0]["rules"])
    assert {rule["name"] for rule in group["rules"] if rule["alerts"]} <= {"SlicetollSlow"}  # a busy machine may be
