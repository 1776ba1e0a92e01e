import re
import subprocess
import sys
from pathlib import Path

import pytest

from admission.errors import InputError
from admission.settings import load_settings
from handlers import Settings

TRAINER = "kinds:\n- apiVersion: example.com/v1\n  kind: Trainer\n  plural: trainers\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, encoding="utf-8"):
        Path("s.yaml").write_bytes(text.encode(encoding))
        return load_settings(Path("s.yaml"))

    return load


@pytest.mark.parametrize("text", ["", "# nothing\n", "---\n---\n", "{}", "das:\nkinds:\nmode: ~\n"])
def test_nothing_means_the_defaults(load, text):
    assert load(text) == load_settings(None) == Settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_reach_their_fields(load, encoding):
    settings = load(f"resize: {{autoElastic: yes}}\r\n{TRAINER}  templates: [spec.*.template]\n", encoding)
    assert settings.resize.auto_elastic is True
    assert settings.kinds[0].templates == ("spec.*.template",)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("backnd: dra", "1:1: backnd: unknown key; did you mean backend?"),
        ("das:\n  scheduler_name: a", "2:3: das.scheduler_name: unknown key; did you mean schedulerName?"),
        ("resize:\nautoElastic: y", "2:1: autoElastic: unknown key; did you mean autoElastic, under resize?"),
        ("multiKueue: {zzz: 1}", "1:14: multiKueue.zzz: unknown key; the keys here are enabled"),
        ('"\\e[2J": 1', "1:1: \\x1b[2J: unknown key"),
        ("mode: Audit", "1:1: mode: expected audit or enforce, not 'Audit'"),
        ("mode: [audit]", "1:1: mode: expected audit or enforce, not a list"),
        ("multiKueue: false", "1:1: multiKueue: expected a map, not false"),
        ("multiKueue: {enabled: 'no'}", "1:14: multiKueue.enabled: expected true or false, not 'no'"),
        ("allowedProfiles: 1g.5gb", "1:1: allowedProfiles: expected a list, not '1g.5gb'"),
        ("allowedProfiles:\n- 1g.5gb\n-\n", "3:2: allowedProfiles[1]: expected text, not null"),
        ("allowedProfiles:\n- 1g.5gb\n- large", "3:3: allowedProfiles[1]: "),
        ("quotaResource: mem", "1:1: quotaResource: expected a resource name, such as example.com/gpu-mem"),
        ("mode: audit\nmode: enforce", "2:1: 'mode' is already set on line 1"),
        ("kinds:\n- kind: Trainer", "2:3: kinds[0].apiVersion: is required"),
        (f"{TRAINER}  templates: [workers]", "5:15: kinds[0].templates[0]: expected a path under spec"),
        (f"{TRAINER}  managedBy: {{native: 1}}", "5:15: kinds[0].managedBy.native: expected text, not 1"),
        ("apiVersion: v1\nkind: ConfigMap", "1:1: apiVersion: expected slicetoll.io/v1alpha1, not 'v1'"),
        ("mode: audit\n---\nbackend: dra", "3:1: a second document"),
        ("- mode", "1:1: expected a map of settings, not a list"),
        ("das: {requestDevices: false}", "1:7: das.requestDevices: false is no longer supported"),
        ("mode: a: b", "1:8: mapping values are not allowed"),
    ],
)
def test_a_fault_names_the_key_and_its_position(load, text, error):
    with pytest.raises(InputError, match=rf"^s\.yaml:{re.escape(error)}[^\n]*\Z"):
        load(text)


def test_a_kind_declared_twice_is_refused_at_its_second_declaration(load):
    entry = "- {apiVersion: example.com/v1, kind: Trainer, plural: trainers, templates: [spec.template]}\n"
    with pytest.raises(InputError, match=r"^s\.yaml:3:\d+: kinds\[1\]"):
        load(f"kinds:\n{entry}{entry}")


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match=f"^{re.escape(str(tmp_path))}: Is a directory"):
        load_settings(tmp_path)


def test_reading_settings_loads_no_terminal_or_cluster_library():
    code = "import sys, admission.settings; print(sorted({'rich', 'kubernetes_asyncio'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_a_file_that_is_not_utf_8_is_refused_with_the_remedy(load):
    with pytest.raises(InputError, match=r":1:18: the byte 0xe9 is not UTF-8; save the file as UTF-8"):
        load("mode: audit # café", "latin-1")
