"""A small synchronous client for tests. It shares no code with the client under test."""

import json
import re
import secrets
import select
import ssl
import subprocess
import threading
from base64 import b64decode
from contextlib import ExitStack, contextmanager
from http.client import HTTPSConnection
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

from e2e.harness.tools import tool
from tests.support.process import eventually

_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class ApiError(AssertionError):
    """The API server said no. An AssertionError, so that `eventually` tries again."""

    def __init__(self, status, message, warnings):
        super().__init__(message)
        self.status, self.message, self.warnings = status, message, warnings

    def __reduce__(self):  # so that a benchmark's worker process can hand it back
        return ApiError, (self.status, self.message, self.warnings)


class Reply(dict):
    """An object as the API server gave it back, with the `warnings` that came along."""

    warnings = ()


class Cluster:
    """The cluster that a kubeconfig names. Safe to use from several threads.

    Objects are plain dicts. A `kind` is "Job", or "kubeflow.org/v1/MPIJob" to choose the version.
    Other keyword arguments become query parameters: `dry_run=True`, `fieldManager="kueue"`.
    """

    def __init__(self, kubeconfig, folder):
        self.kubeconfig = Path(kubeconfig)
        self._folder = folder
        view = json.loads(self.kubectl("config", "view", "--minify", "--flatten", "-o=json").stdout)
        self._entry, user = view["clusters"][0]["cluster"], view["users"][0]["user"]
        self.url = self._entry["server"]
        ca = b64decode(self._entry["certificate-authority-data"]).decode()
        self._tls = ssl.create_default_context(cadata=ca)
        self._headers = {"Authorization": f"Bearer {user['token']}"} if "token" in user else {}
        if "client-key-data" in user:
            pair = folder / "client.pem"
            pair.write_bytes(b64decode(user["client-certificate-data"]) + b64decode(user["client-key-data"]))
            self._tls.load_cert_chain(pair)
        self._connections = {}
        self._kinds = {}

    def create(self, obj, namespace=None, **query):
        return self.request("POST", self._url_of(obj, namespace, named=False), obj, **query)

    def apply(self, obj, namespace=None, **query):
        """Server-side apply."""
        query = {"fieldManager": "e2e", "force": "true"} | query
        headers = {"Content-Type": "application/apply-patch+yaml"}
        return self.request("PATCH", self._url_of(obj, namespace), obj, headers, **query)

    def get(self, kind, name=None, namespace=None):
        """`get("Job", "train", namespace)`, or `get(job)` to read an object again."""
        return self.request("GET", self._url(kind, namespace, name) if name else self._url_of(kind))

    def find(self, kind, name=None, namespace=None):
        """As `get`, but None if there is no such object."""
        try:
            return self.get(kind, name, namespace)
        except ApiError as error:
            if error.status != 404:
                raise
            return None

    def list(self, kind, namespace=None, **query):
        """`list("Pod", namespace, labelSelector="job-name=train")`"""
        found = self.request("GET", self._url(kind, namespace), **query)
        meta = {"apiVersion": found["apiVersion"], "kind": found["kind"].removesuffix("List")}
        return [meta | item for item in found["items"]]

    def replace(self, obj, subresource="", **query):
        return self.request("PUT", self._url_of(obj, subresource=subresource), obj, **query)

    def patch(self, obj, patch, subresource="", **query):
        """A dict is a merge patch, a list is a JSON patch."""
        headers = {"Content-Type": f"application/{'merge' if isinstance(patch, dict) else 'json'}-patch+json"}
        return self.request("PATCH", self._url_of(obj, subresource=subresource), patch, headers, **query)

    def delete(self, obj, **query):
        """Does not wait, and does not mind if the object is gone already."""
        try:
            self.request("DELETE", self._url_of(obj), **{"propagationPolicy": "Background"} | query)
        except ApiError as error:
            if error.status != 404:
                raise

    @contextmanager
    def temporary(self, *objects):
        """Create objects for the length of a `with` block, and give them as stored."""
        with ExitStack() as stack:
            stored = []
            for obj in objects:
                stored.append(self.create(obj))
                stack.callback(self.delete, stored[-1])
            yield stored

    def kubectl(self, *args, stdin=None, check=True):
        """Run the real kubectl. `stdin` is text or an object. Gives the CompletedProcess."""
        done = subprocess.run(
            [tool("kubectl"), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self._folder}/cache", *args],
            input=json.dumps(stdin) if isinstance(stdin, dict) else stdin or "",
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not (check and done.returncode), f"kubectl {' '.join(map(str, args))}: {done.stderr}"
        return done

    def ensure_namespace(self, name):
        return self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def token_for(self, namespace, account):
        """A new token of a ServiceAccount, which is made if need be."""
        self.ensure_namespace(namespace)
        self.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}}, namespace)
        url = self._url("ServiceAccount", namespace, account, "token")
        return self.request("POST", url, {"spec": {"expirationSeconds": 86_400}})["status"]["token"]

    def kubeconfig_for(self, namespace, account, rules=None):
        """The path of a kubeconfig for a ServiceAccount. `rules` are granted to it across the cluster."""
        token = self.token_for(namespace, account)
        if rules:
            self.grant(namespace, account, rules)
        return self.kubeconfig_with({"token": token})

    def kubeconfig_with(self, user, **cluster):
        """The path of a kubeconfig with this `user` entry, and these changes to its `cluster` entry."""
        return write_kubeconfig(self._folder / f"{secrets.token_hex(4)}.json", self._entry | cluster, user)

    def grant(self, namespace, account, rules):
        """Give a ServiceAccount a ClusterRole with just these rules, and wait until the first one holds."""
        name = f"e2e-{namespace}-{account}"
        head = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": name}}
        self.apply(head | {"kind": "ClusterRole", "rules": rules})
        binding = {
            "kind": "ClusterRoleBinding",
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": name},
            "subjects": [{"kind": "ServiceAccount", "namespace": namespace, "name": account}],
        }
        self.apply(head | binding)
        resource, _, subresource = rules[0]["resources"][0].partition("/")
        access = {
            "group": rules[0]["apiGroups"][0],
            "resource": resource,
            "subresource": subresource,
            "verb": rules[0]["verbs"][0],
            "name": rules[0].get("resourceNames", [""])[0],
        }
        review = {
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": {"user": f"system:serviceaccount:{namespace}:{account}", "resourceAttributes": access},
        }
        eventually(lambda: self.create(review)["status"]["allowed"])

    def request(self, method, path, body=None, headers=None, dry_run=False, **query):
        """Gives a Reply, or the text of an answer that is not JSON. Raises ApiError."""
        query |= {"dryRun": "All"} if dry_run else {}
        connection = self._connection()
        try:
            connection.request(
                method,
                f"{path}?{urlencode(query)}" if query else path,
                None if body is None else json.dumps(body).encode(),
                {"Content-Type": "application/json"} | self._headers | (headers or {}),
            )
            response = connection.getresponse()
            text = response.read().decode()
        except BaseException:
            connection.close()
            raise
        values = response.headers.get_all("Warning", [])
        warnings = [re.sub(r"\\(.)", r"\1", value.removeprefix("299 - ")[1:-1]) for value in values]
        is_json = response.headers.get_content_type() == "application/json"
        if response.status >= 400:
            raise ApiError(response.status, json.loads(text)["message"] if is_json else text, warnings)
        if not is_json:
            return text
        reply = Reply(json.loads(text))
        reply.warnings = warnings
        return reply

    def close(self):
        for connection in self._connections.values():
            connection.close()

    def _connection(self):
        thread = threading.get_ident()
        if thread not in self._connections:
            host = urlsplit(self.url).netloc
            self._connections[thread] = HTTPSConnection(host, context=self._tls, timeout=90)
        connection = self._connections[thread]
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # the server has hung up; the next request connects again
        return connection

    def _url_of(self, obj, namespace=None, named=True, subresource=""):
        meta = obj.get("metadata", {})
        namespace = namespace or meta.get("namespace") or "default"
        return self._url(f"{obj['apiVersion']}/{obj['kind']}", namespace, named and meta["name"], subresource)

    def _url(self, kind, namespace=None, name=None, subresource=""):
        if kind not in self._kinds:
            eventually(lambda: self._discover(kind), timeout=20)
        root, plural, namespaced = self._kinds[kind]
        scope = f"namespaces/{namespace or 'default'}" if namespaced and (namespace or name) else ""
        return "/".join(filter(None, [root, scope, plural, quote(name or "", safe=""), subresource]))

    def _discover(self, wanted):
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers={"Accept": _DISCOVERY})["items"]:
                for version in group["versions"]:  # the preferred one comes first
                    api_version = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                    for resource in version.get("resources", ()):
                        kind = resource.get("responseKind", {}).get("kind")
                        where = f"{root}/{api_version}", resource["resource"], resource["scope"] != "Cluster"
                        self._kinds.setdefault(kind, where)
                        self._kinds[f"{api_version}/{kind}"] = where
        assert wanted in self._kinds, f"the cluster does not serve {wanted}"
        return True


def write_kubeconfig(path, cluster, user):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "e2e",
        "contexts": [{"name": "e2e", "context": {"cluster": "e2e", "user": "e2e"}}],
        "clusters": [{"name": "e2e", "cluster": cluster}],
        "users": [{"name": "e2e", "user": user}],
    }
    path.write_text(json.dumps(config))
    return path
