"""`slicetoll queues`, piped to kubectl, under Kueue itself."""

import pytest
import yaml

from e2e.commands import applied_queues, run
from e2e.conftest import KUEUE_PROGRAM
from e2e.harness import eventually, gpus
from e2e.harness.kueue import run_kueue
from e2e.quota import condition, is_admitted, why_waiting, workload_of
from tests.support.gpu_nodes import labelled_node
from tests.support.workloads import make, template

pytestmark = pytest.mark.local

A100, H100 = "NVIDIA-A100-SXM4-40GB", "NVIDIA-H100-80GB-HBM3"


@pytest.fixture
def nodes(cluster):
    with cluster.temporary(
        labelled_node("a100", A100, 3, 40960, offers={"nvidia.com/gpu": "3"}),
        labelled_node("h100", H100, 3, 81559, taints=["nvidia.com/gpu=present"]),
        labelled_node("plain", labels={"slicetoll.io/cpu-only": "true"}),
    ):
        yield


def test_what_is_missing_is_named(cluster, namespace):
    assert "no Node has GPUs that can be cut" in run(cluster.kubeconfig, "queues", "--team=a", code=2).stderr
    refused = run(cluster.kubeconfig_for(namespace, "nobody"), "queues", "--team=a", code=2)
    assert (refused.stdout, refused.stderr) == ("", "Error: this account cannot list nodes at the cluster scope\n")


@pytest.mark.kueue
@pytest.mark.parametrize("excluded", [["mig.das.com/"], []])
def test_work_is_admitted_on_the_right_flavor(cluster, slicetoll, nodes, excluded, tmp_path):
    vision, speech = (f"{team}-{len(excluded)}" for team in ("vision", "speech"))
    config = tmp_path / "settings.yaml"
    config.write_text(run(cluster.kubeconfig, "queues", "--settings").stdout)

    def submit(kind, name, asks, team=vision, **spec):
        return cluster.create(make(kind, template(asks), "gpu", name, **spec), team)

    def flavors(obj):
        eventually(lambda: is_admitted(cluster, obj))
        return set(workload_of(cluster, obj)["status"]["admission"]["podSetAssignments"][0]["flavors"].values())

    with (
        run_kueue(cluster, KUEUE_PROGRAM, {"resources": {"excludeResourcePrefixes": excluded}}),
        slicetoll(yaml.safe_load(config.read_text())),
        applied_queues(cluster, f"--team={vision}=2", f"--team={speech}=1", f"--config={config}") as printed,
    ):
        assert ("mig.das.com/" in printed.stdout) == (not excluded)
        assert printed.stderr == f"Note: this also creates the namespaces {speech} and {vision}\n"

        on_cpu = template({})
        on_cpu["spec"]["containers"][0]["resources"]["limits"]["ephemeral-storage"] = "10Gi"
        assert flavors(cluster.create(make("Job", on_cpu, "gpu", "cpu"), vision)) == {"cpu-only"}
        assert flavors(submit("Pod", "small", "1g.5gb")) == {A100.lower()}
        assert flavors(submit("Job", "whole", {"nvidia.com/gpu": 1}, parallelism=1)) == {A100.lower()}

        own = submit("Job", "own", "7g.80gb")
        assert flavors(own) == {H100.lower()}
        tolerations = eventually(lambda: cluster.get(own)["spec"]["template"]["spec"].get("tolerations"))
        assert tolerations == [
            {"key": "nvidia.com/gpu", "operator": "Equal", "value": "present", "effect": "NoSchedule"}
        ]

        borrower = submit("Job", "borrower", "4g.40gb", parallelism=1)
        assert flavors(borrower) == {H100.lower()}
        assert "compute-quads" in why_waiting(cluster, submit("Job", "no-room", "4g.40gb", parallelism=1))
        assert flavors(submit("Job", "reclaims", "7g.80gb", speech, parallelism=1)) == {H100.lower()}
        # Kueue takes the one admitted last, by the second, so either may go.
        reasons = [condition(workload_of(cluster, each), "Preempted").get("reason") for each in (own, borrower)]
        assert "InCohortReclamation" in reasons


def test_on_dra_the_cards_are_counted_from_resource_slices(cluster, namespace, tmp_path):
    node, *resource_slices = gpus.gpu_node("dra", gpus.H100, 3)
    node["metadata"]["labels"] = {gpus.PRODUCT: H100}
    (tmp_path / "settings").write_text("backend: dra")
    with cluster.temporary(node, *resource_slices):
        printed = run(cluster.kubeconfig, "queues", f"--team={namespace}", f"--config={tmp_path}/settings").stdout
    assert f"#   {namespace}: 3 cards, 240 GB, 21 compute units\n" in printed
    cluster.kubectl("apply", "--dry-run=server", "-f", "-", stdin=printed)
