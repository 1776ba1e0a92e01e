"""The parts of the cluster client that need no API server."""

import json

import pytest

from admission.cluster.client import ApiError, connect, path
from admission.errors import InputError

SECRET = "s3cret"


def kubeconfig(user=None, **cluster):
    return json.dumps(
        {
            "current-context": "x",
            "contexts": [{"name": "x", "context": {"cluster": "x", "user": "x"}}],
            "clusters": [{"name": "x", "cluster": {"server": "https://127.0.0.1:1"} | cluster}],
            "users": [{"name": "x", **(user or {"user": {"token": SECRET}})}],
        }
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        ("", "not a kubeconfig"),
        ("- a list", "not a kubeconfig"),
        ("\x00", "not a kubeconfig"),
        (f'a: 1\ntoken: "{SECRET}', "line 2 is not valid YAML"),
        ("kind: Config", "current-context"),
        (kubeconfig({"token": SECRET}), "Expected key user"),
        (kubeconfig(server="127.0.0.1:1"), "must be a URL"),
        (kubeconfig(**{"certificate-authority": "gone.crt"}), "gone.crt"),
        (kubeconfig(**{"certificate-authority-data": "AAAA"}), "not valid PEM"),
        (kubeconfig({"user": {"client-certificate-data": "AAAA", "client-key-data": "AAAA"}}), "not valid PEM"),
    ],
)
async def test_an_unusable_kubeconfig_is_one_line_that_keeps_its_secrets(tmp_path, content, cause):
    file = tmp_path / "kubeconfig"
    if content is not None:
        file.write_text(content)
    with pytest.raises(InputError, match=cause) as raised:
        async with connect(file):
            pass
    assert raised.value.message.startswith(f"{file}: ")
    assert "\n" not in raised.value.message
    assert SECRET not in raised.value.message


async def test_the_kubeconfig_variable_comes_before_a_pods_credentials(tmp_path, monkeypatch):
    (tmp_path / "config").write_text(kubeconfig())
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.2")
    async with connect(None) as api:
        assert api.host == "https://127.0.0.1:1"


def test_names_are_escaped_in_paths():
    assert path("v1", "nodes", name="a b?#", subresource="status") == "/api/v1/nodes/a%20b%3F%23/status"
    assert path("batch/v1", "jobs", "team") == "/apis/batch/v1/namespaces/team/jobs"


@pytest.mark.parametrize("name", [".", "..", "a/b", "%2e"])
def test_a_name_that_would_change_the_route_is_not_found(name):
    with pytest.raises(ApiError) as raised:
        path("v1", "pods", "team", name)
    assert (raised.value.status, raised.value.not_served) == (404, False)


async def test_a_context_chooses_the_cluster_and_the_namespace(tmp_path):
    config = json.loads(kubeconfig())
    config["clusters"].append({"name": "y", "cluster": {"server": "https://127.0.0.1:2"}})
    config["contexts"].append({"name": "y", "context": {"cluster": "y", "user": "x", "namespace": "vision"}})
    file = tmp_path / "config"
    file.write_text(json.dumps(config))
    async with connect(file) as current, connect(file, "y") as chosen:
        assert (current.host, current.namespace) == ("https://127.0.0.1:1", "default")
        assert (chosen.host, chosen.namespace) == ("https://127.0.0.1:2", "vision")
    with pytest.raises(InputError, match="there is no context 'z'; it has 'x', 'y'"):
        async with connect(file, "z"):
            pass
