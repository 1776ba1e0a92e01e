"""Run the programs that read config/."""

import subprocess
from pathlib import Path
from tempfile import NamedTemporaryFile

import yaml
from click.testing import CliRunner

from admission.commands import manifests
from admission.desired.registration.webhooks import configuration
from admission.settings import parse_settings_file
from e2e.harness import tool
from handlers import Context

ROOT = Path(__file__).parents[1]


def run(program, *args, stdin=None):
    done = subprocess.run([program, *args], cwd=ROOT, input=stdin, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def load(text):
    return [document for document in yaml.load_all(text, yaml.CSafeLoader) if document]


def chart(namespace="gpu", cluster=None, **values):
    """What the chart renders. Only with a `cluster` can it look at Nodes."""
    values = yaml.dump({"image": "example.com/slicetoll:1"} | values, Dumper=yaml.CSafeDumper)
    flags = [f"--namespace={namespace}", "--kube-version=1.34.3", "--values=-"]
    if cluster:
        flags += ["--dry-run=server", f"--kubeconfig={cluster.kubeconfig}"]
    return load(run(tool("helm"), "template", "slicetoll", "config/chart", *flags, stdin=values))


def webhooks_for(settings, namespace="gpu", kueue_namespace="kueue-system"):
    context = Context(parse_settings_file(yaml.safe_dump(settings, sort_keys=False)).settings)
    return configuration(context, namespace=namespace, kueue_namespace=kueue_namespace)


def printed_for(settings, namespace="gpu"):
    """The output of `slicetoll manifests`."""
    with NamedTemporaryFile("w") as file:
        yaml.safe_dump(settings, file)
        flags = [f"--config={file.name}", f"--namespace={namespace}"]
        return load(CliRunner().invoke(manifests.command, flags, catch_exceptions=False).stdout)[0]
