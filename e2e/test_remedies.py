"""Following what `doctor` says of the registration mends it, on each form of the install."""

import re
import shlex
import subprocess

import pytest
import yaml

from e2e import test_install, test_registration
from e2e.harness import eventually
from e2e.harness.doctor import doctor
from e2e.harness.server import SLICETOLL
from e2e.rendering import printed_for

pytestmark = [pytest.mark.local, pytest.mark.slow]

KIND = "MutatingWebhookConfiguration"
chart_site, served_site, site = test_registration.site, test_install.served_site, test_install.site


def follow_remedies(cluster, name, folder, helm_upgrade=None, ca_file=""):
    """Someone edits the webhooks, and someone registers them a second time."""

    def wrong():
        return {
            check: said for check, said in doctor(cluster, {}).not_passed.items() if check in ("registration", "rules")
        }

    def is_sound():
        assert wrong() == {}
        return True

    def follow(said):
        commands = re.findall("`([^`]+)`", said.partition("Remedy: ")[2])
        words = [
            {"SETTINGS": str(folder / "none.yaml"), "CA": str(ca_file)}.get(w, w) for w in shlex.split(commands[0])
        ]
        if words[0] == "kubectl":
            cluster.kubectl(*words[1:])
            return
        (folder / "printed.yaml").write_bytes(subprocess.check_output([*SLICETOLL, *words[1:]]))
        if commands[1] == "--set-file webhooks=FILE":
            helm_upgrade(f"--set-file=webhooks={folder}/printed.yaml", commands[2])
        else:
            cluster.kubectl(*shlex.split(commands[1])[1:], stdin=(folder / "printed.yaml").read_text())

    def clients():
        webhooks = cluster.get(KIND, name)["webhooks"]
        return [(each["clientConfig"].get("url"), each["clientConfig"].get("service")) for each in webhooks]

    (folder / "none.yaml").write_text("{}")
    eventually(is_sound)
    before, stored = clients(), cluster.get(KIND, name)
    cluster.patch(stored, [{"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"}])
    follow(wrong()["rules"])
    eventually(is_sound)
    cluster.create(stored | {"metadata": {"name": "a-copy" if name == "slicetoll" else "z-copy"}})
    follow(wrong()["registration"])
    assert (wrong(), clients()) == ({}, before)


def test_from_the_chart(cluster, chart_site, tmp_path):
    chart_site.upgrade()
    chart_site.comes_to_have({})
    follow_remedies(cluster, "slicetoll-webhooks", tmp_path)


def test_from_the_chart_with_webhooks_that_are_written_out(cluster, chart_site, tmp_path):
    (tmp_path / "first.yaml").write_text(yaml.safe_dump(printed_for({}, chart_site.namespace)))
    chart_site.upgrade(f"--set-file=webhooks={tmp_path}/first.yaml")
    chart_site.comes_to_have({}, "slicetoll")
    follow_remedies(cluster, "slicetoll", tmp_path, chart_site.upgrade)


def test_as_a_sidecar(cluster, site, tmp_path):
    site.install()
    client = {"service": {"name": "kueue", "namespace": test_install.NAMESPACE}}
    webhook = {
        "name": "mworkload.kb.io",
        "clientConfig": client,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }
    kueues = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": KIND, "metadata": {"name": "kueue"}}
    with cluster.temporary(kueues | {"webhooks": [webhook]}), site.played():
        follow_remedies(cluster, "slicetoll-webhooks", tmp_path)


def test_at_a_url(cluster, slicetoll, tmp_path):
    with slicetoll() as server:
        follow_remedies(cluster, "slicetoll", tmp_path, ca_file=server.ca_file)
