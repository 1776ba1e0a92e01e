"""Run the commands as a user does, on queues that `slicetoll queues` made."""

from contextlib import contextmanager

import yaml
from click.testing import CliRunner

from admission.cli import main
from e2e.harness import eventually


def run(kubeconfig, *args, code=0):
    done = CliRunner().invoke(main, [*args, f"--kubeconfig={kubeconfig}"], catch_exceptions=False)
    assert done.exit_code == code, done.stderr
    return done


@contextmanager
def applied_queues(cluster, *args):
    """Pipes `slicetoll queues` to `kubectl apply`, and gives its result once Kueue has the queues."""
    done = run(cluster.kubeconfig, "queues", *args)
    objects = list(yaml.safe_load_all(done.stdout))
    try:
        cluster.kubectl("apply", "-f", "-", stdin=done.stdout)
        queues = [obj for obj in objects if obj["kind"] == "LocalQueue"]
        eventually(lambda: all("'Ready'" in str(cluster.get(queue).get("status")) for queue in queues))
        yield done
    finally:
        for team in (obj["metadata"]["namespace"] for obj in objects if obj["kind"] == "LocalQueue"):
            for obj in (*cluster.list("Job", team), *cluster.list("Pod", team)):
                cluster.delete(obj, gracePeriodSeconds=0)  # no kubelet would confirm it
        for obj in objects:
            cluster.delete(obj)
        eventually(
            lambda: not any(cluster.find(obj) for obj in objects if obj["kind"] == "ResourceFlavor"), timeout=120
        )


def tenant_kubeconfig(cluster, namespace):
    """For an account that may read its own namespace and nothing else, as with `view` and Kueue's user role."""
    kubeconfig = cluster.kubeconfig_for(namespace, "tenant")
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    head = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": "tenant"}}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "tenant"}
    subjects = [{"kind": "ServiceAccount", "namespace": namespace, "name": "tenant"}]
    cluster.apply(head | {"kind": "Role", "rules": rules}, namespace)
    cluster.apply(head | {"kind": "RoleBinding", "roleRef": role, "subjects": subjects}, namespace)
    cluster.kubectl("config", f"--kubeconfig={kubeconfig}", "set-context", "--current", f"--namespace={namespace}")
    return kubeconfig
