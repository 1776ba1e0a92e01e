"""Run `slicetoll doctor`, and read its report."""

import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from click.testing import CliRunner

from admission.commands.doctor import command


class Report(dict):
    """Each check's findings as one text, such as "OK the summary"; its `snippets` as values; and the `exit_code`."""

    def __init__(self, result):
        self.exit_code, self.snippets = result.exit_code, {}
        for status, check, said in re.findall(r"^([A-Z]+) +([a-z-]+) +(.*(?:\n .*)*)", result.stdout, re.M):
            assert ("Remedy: " in said) == (status != "OK")
            self[check] = f"{self.get(check, '')} {status} {' '.join(said.split())}".strip()
            if snippet := said.partition("Remedy: ")[2].partition("\n")[2]:
                self.snippets[check] = yaml.safe_load(snippet)

    @property
    def not_passed(self):
        return {check: said for check, said in self.items() if re.search(r"\b(WARNING|UNCHECKED|FAULT)\b", said)}


def doctor(cluster, settings=None, *flags):
    """`cluster` may be a kubeconfig. Without `settings`, it goes by the installed ones."""
    with TemporaryDirectory() as folder:
        if settings is not None:
            Path(folder, "settings.yaml").write_text(json.dumps(settings))
            flags = (*flags, f"--config={folder}/settings.yaml")
        kubeconfig = getattr(cluster, "kubeconfig", cluster)
        return Report(CliRunner().invoke(command, [f"--kubeconfig={kubeconfig}", *flags], catch_exceptions=False))
