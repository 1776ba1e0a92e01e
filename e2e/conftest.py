"""Fixtures for tests against a real API server. docs/development.md describes the ways to run them.

    from e2e.harness import ApiError, eventually, install_crds, schemaless_crd, tool

    def test_a_job_is_charged(cluster, namespace, webhook):
        job = cluster.create(manifest, namespace)           # as stored; job.warnings; dry_run=True
        pods = eventually(lambda: cluster.list("Pod", namespace))
        cluster.patch(job, {"spec": {"suspend": True}})     # and get, find, replace, apply, delete
        cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=text).stderr
        with pytest.raises(ApiError, match="BadProfile"):   # .status, .message, .warnings
            cluster.create(bad, namespace)

    def test_an_outage(cluster, slicetoll):
        with slicetoll({"backend": "dra"}) as server:       # .log, .metric(name, **labels), .url
            server.stop()
            server.start()

    def test_a_job_is_admitted(cluster, namespace, webhook, kueue, make_queue):
        make_queue(80)                                      # the LocalQueue "queue", with 80 GB

Markers follow from the fixtures that a test uses. Add `local` by hand to a test that touches the
`webhook` object or makes Nodes, and `kubelet` to one that needs running Pods.
"""

import os
import secrets
import signal
from contextlib import ExitStack, closing
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from e2e.harness import Cluster, ControlPlane, eventually, run_slicetoll
from e2e.harness.crds import prepare
from e2e.harness.kueue import MUTATING, queue, run_kueue
from e2e.harness.operators import PROGRAMS, is_cut_off, is_given
from e2e.harness.server import INSTALLED
from e2e.node import real_driver

GIVEN_CLUSTER = os.environ.get("SLICETOLL_E2E_KUBECONFIG")
KUEUE_PROGRAM = os.environ.get("SLICETOLL_E2E_KUEUE")

# Marker -> the fixtures that imply it, and what its tests need.
MARKERS = {
    "operators": (set(), "the real operators, in a network of their own: run `make e2e-operators`"),
    **{name: (set(), f"the program {name} in the folder that SLICETOLL_E2E_OPERATORS names") for name in PROGRAMS},
    "kueue": ({"kueue"}, "Kueue: name its program in SLICETOLL_E2E_KUEUE, or give a cluster that has it"),
    "local": ({"control_plane", "slicetoll"}, "a control plane or a server of their own"),
    "kubelet": (set(), "a cluster whose Pods run, as `make e2e-node` and `make e2e-kind` give"),
    "earlier": (set(), "the last release's image, which `make e2e-node` builds where git's history has it"),
    "nvidia": (set(), "NVIDIA's kubelet plugin: name it in SLICETOLL_E2E_NVIDIA_PLUGIN, and run `make e2e-node`"),
}
LEFT_OUT = pytest.StashKey[dict]()


@cache
def installed(name):
    """The MutatingWebhookConfiguration that the given cluster came with, if any."""
    if not GIVEN_CLUSTER:
        return None
    with TemporaryDirectory() as folder, closing(Cluster(GIVEN_CLUSTER, Path(folder))) as cluster:
        return cluster.find("MutatingWebhookConfiguration", name)


def can_run(marker):
    if marker == "operators":
        return is_cut_off() and any(map(is_given, PROGRAMS)) and not GIVEN_CLUSTER
    if marker in PROGRAMS:
        return is_given(marker)
    if marker == "kueue":
        return installed(MUTATING) or (KUEUE_PROGRAM and not GIVEN_CLUSTER)
    if marker == "earlier":
        return "earlier-image" in os.environ.get("IMAGE_ARCHIVES", "")
    if marker == "nvidia":
        return real_driver.can_run()
    if marker == "kubelet":
        return installed(INSTALLED) and "service" in installed(INSTALLED)["webhooks"][0]["clientConfig"]
    return not GIVEN_CLUSTER


def pytest_addoption(parser):
    parser.addoption("--soak-requests", type=int, default=600, help="requests that the soak test sends")


def pytest_configure(config):
    for marker, (_, need) in MARKERS.items():
        config.addinivalue_line("markers", f"{marker}: these tests need {need}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that fixtures stop what they started


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        for marker, (fixtures, _) in MARKERS.items():
            if fixtures.intersection(item.fixturenames):
                item.add_marker(marker)
    yield  # -k and -m choose first
    left_out = config.stash[LEFT_OUT] = getattr(config, "workeroutput", {}).setdefault("left_out", {})
    for marker in MARKERS:
        if (marked := [item for item in items if item.get_closest_marker(marker)]) and not can_run(marker):
            left_out[marker] = len(marked)
            config.hook.pytest_deselected(items=marked)
            items[:] = [item for item in items if not item.get_closest_marker(marker)]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """With pytest-xdist, only the workers collect. Each has a control plane of its own."""
    node.config.stash[LEFT_OUT] = getattr(node, "workeroutput", {}).get("left_out", {})


def skipped_in_ci(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    return os.environ.get("CI") == "true" and not hasattr(config, "workerinput") and reporter.stats.get("skipped")


def pytest_sessionfinish(session):
    if skipped_in_ci(session.config) and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    for marker, count in config.stash.get(LEFT_OUT, {}).items():
        line = f"NOT RUN: {count} `{marker}` test(s), which need {MARKERS[marker][1]}"
        terminalreporter.write_line(line, yellow=True, bold=True)
    if skipped_in_ci(config):
        terminalreporter.write_line("FAILED: tests were skipped, and CI=true allows none", red=True, bold=True)


@pytest.fixture(scope="session")
def control_plane():
    """The ControlPlane behind `cluster`."""
    with ControlPlane() as plane:
        yield plane


@pytest.fixture(scope="session")
def cluster(request, tmp_path_factory):
    """An administrator's Cluster, with every workload CRD and the RuntimeClass nvidia-legacy."""
    if not GIVEN_CLUSTER:
        yield request.getfixturevalue("control_plane").cluster
        return
    with closing(Cluster(GIVEN_CLUSTER, tmp_path_factory.mktemp("cluster"))) as given:
        prepare(given)
        yield given


@pytest.fixture
def namespace(cluster):
    """The name of a new namespace."""
    name = f"e2e-{secrets.token_hex(4)}"
    made = cluster.ensure_namespace(name)
    eventually(lambda: cluster.find("ServiceAccount", "default", name), interval=0.01)
    yield name
    cluster.delete(made)


@pytest.fixture(scope="session")
def slicetoll(cluster):
    """`with slicetoll(settings, name="slicetoll", kubeconfig=None) as server:` runs a Server."""
    return partial(run_slicetoll, cluster)


@pytest.fixture(scope="module")
def webhook(cluster):
    """slicetoll with default settings: a Server, or None where the given cluster runs its own."""
    with ExitStack() as stack:
        yield None if installed(INSTALLED) else stack.enter_context(run_slicetoll(cluster))


@pytest.fixture(scope="module")
def kueue(cluster):
    """Kueue with every integration: a Process, or None where the given cluster runs its own."""
    with ExitStack() as stack:
        yield None if installed(MUTATING) else stack.enter_context(run_kueue(cluster, KUEUE_PROGRAM))


@pytest.fixture
def make_queue(cluster, namespace):
    """`make_queue(quota, name="queue", **spec)` makes a queue in `namespace`: see harness.kueue.queue."""
    with ExitStack() as stack:
        yield lambda *args, **spec: stack.enter_context(queue(cluster, namespace, *args, **spec))
