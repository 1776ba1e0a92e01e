"""A real etcd, API server, controller manager and scheduler on loopback. There is no kubelet."""

import secrets
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from e2e.harness.cluster import Cluster, write_kubeconfig
from e2e.harness.crds import prepare
from e2e.harness.pki import write_certificate
from e2e.harness.tools import tool
from tests.support.process import Process, free_port

CONTROLLERS = (
    "job,cronjob,deployment,replicaset,statefulset,garbagecollector,podgc,namespace,serviceaccount,"
    "clusterrole-aggregation,resourceclaim-controller"
)
GATES = "--feature-gates=DRAPartitionableDevices=true,DRAExtendedResource=true,DRADeviceTaints=true"
_TAINT_RULES = "--runtime-config=resource.k8s.io/v1alpha3=true"  # which the scheduler watches under DRADeviceTaints
# This etcd is too old to keep the API server's sizes of objects fresh. Flow control would then give each list all its
# seats, and a list that a review makes would wait for the very request that is being reviewed.
_LISTS_BY_COUNT = "--feature-gates=SizeBasedListCostEstimate=false"


class ControlPlane:
    """`with ControlPlane() as plane:` gives `plane.cluster`, `plane.kubeconfig` and a scratch `plane.folder`.

    `flags` are added to the API server's. A `bare` one is etcd and the API server alone, with no CRDs or gates.
    """

    addresses = ("127.0.0.1",)  # the API server listens on the first

    def __init__(self, *flags, bare=False):
        self._flags, self._bare = flags if bare else (GATES, _TAINT_RULES, *flags), bare

    def __enter__(self):
        with ExitStack() as self._stack:
            self.folder = Path(self._stack.enter_context(TemporaryDirectory(prefix="slicetoll-e2e-")))
            self._start_api_server(self._start_etcd())
            if not self._bare:
                prepare(self.cluster)  # first: the garbage collector looks for new kinds only every 30 s
                self._start_controllers()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *error):
        self._stack.close()

    def stop_api_server(self):
        self.api_server.kill()

    def start_api_server(self):
        self.api_server.start()
        self._wait_for_api_server()

    def restart_api_server(self):
        self.stop_api_server()
        self.start_api_server()

    def _run(self, name, *flags):
        env = {"GOGC": "300", "GOMEMLIMIT": "2GiB"}  # collecting garbage took a seventh of the API server's CPU
        return self._stack.enter_context(Process([tool(name), *flags], self.folder / f"{name}.log", env))

    def _start_etcd(self):
        url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._run(
            "etcd",
            f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls={url}",
            f"--advertise-client-urls={url}",
            f"--listen-peer-urls={peer}",
            "--unsafe-no-fsync",
        )
        return url

    def _start_api_server(self, etcd):
        port, token = free_port(), secrets.token_hex()
        cert, key = write_certificate(self.folder, addresses=self.addresses)
        users = {token: "admin", f"{token}-manager": "system:kube-controller-manager"}
        lines = (f"{secret},{user},{user},system:masters\n" for secret, user in users.items())
        (self.folder / "tokens.csv").write_text("".join(lines))
        self.api_server = self._run(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--secure-port={port}",
            f"--bind-address={self.addresses[0]}",
            f"--advertise-address={self.addresses[0]}",
            f"--tls-cert-file={cert}",
            f"--tls-private-key-file={key}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--token-auth-file={self.folder}/tokens.csv",
            "--authorization-mode=RBAC",
            _LISTS_BY_COUNT,
            *self._api_server_flags(),
            *self._flags,
        )
        entry = {"server": f"https://{self.addresses[0]}:{port}", "certificate-authority": str(cert)}
        self.kubeconfig = write_kubeconfig(self.folder / "kubeconfig", entry, {"token": token})
        self._managers_kubeconfig = write_kubeconfig(self.folder / "manager", entry, {"token": f"{token}-manager"})
        self.cluster = Cluster(self.kubeconfig, self.folder)
        self._stack.callback(self.cluster.close)
        self._wait_for_api_server()

    def _api_server_flags(self):
        """What differs where there is a kubelet."""
        return (
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.1.0.0/16",
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
        )

    def _controller_manager_flags(self):
        return (f"--controllers={CONTROLLERS}",)

    def _wait_for_api_server(self):
        self.api_server.wait_until(lambda: self.cluster.request("GET", "/readyz"))
        self.api_server.wait_until(lambda: self.cluster.request("GET", "/api/v1/namespaces/default"))

    def _start_controllers(self):
        flags = (
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=500",
            "--kube-api-burst=1000",
        )
        self._run("kube-scheduler", f"--kubeconfig={self.kubeconfig}", *flags, GATES)
        identity = f"--kubeconfig={self._managers_kubeconfig}"  # the webhook knows a job's Pods by who sends them
        manager = self._run("kube-controller-manager", identity, *flags, *self._controller_manager_flags())
        manager.wait_until(lambda: self.cluster.get("ServiceAccount", "default", "default"))
