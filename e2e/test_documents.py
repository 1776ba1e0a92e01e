"""Our reader and dumper beside the real kubectl."""

import itertools
import json
import os
import subprocess
from contextlib import suppress

import pytest

from admission.documents import manifests
from admission.errors import InputError
from e2e.harness import tool

HEAD = "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: a}\n"
THING = {"apiVersion": "example.com/v1", "kind": "Thing", "metadata": {"name": "a"}}
JSON = json.dumps(THING | {"spec": ["é", 1.0, 1e3, 2**70, "\ud800"]}, indent="\t")

# Every short text from the characters that numbers are made of, and the longer forms by name.
SCALARS = [
    *("".join(chars) for n in (1, 2, 3, 4) for chars in itertools.product("018._e+-xob", repeat=n)),
    *(case(w) for w in ("y", "n", "yes", "no", "on", "off", "true", "null") for case in (str.upper, str.title)),
    *("y", "n", "oN", "nULL", "~", "=", "<<", "1:30", "1:30.5", "0X1f", "0O17", "0B1", "1E+3", "1e999"),
    *(".Nan", "2026-01-01", "2026-1-1 1:2:3", "2026-01-01T00:00:00Z", "1Gi", "500m", "\u0661"),
    *(str(sign * 2**bits + step) for sign in (1, -1) for bits in (63, 64) for step in (-1, 0)),
]

FILES = {
    "scalars": HEAD + "spec:\n" + "".join(f"- {text}\n" for text in SCALARS if text != "-"),
    "tags": HEAD + "spec: [!!str 1, !!int '2', !!float 3, !!bool 'y', !!binary aGk=, !own 4, ! 5]",
    "keys": HEAD + "spec: {1: a, yes: b, 1.5: c, 0x10: d, 2026-01-01: e, 2.0: f, '<<': g, k: 1, k: 2}",
    "merges": HEAD + "spec: [&a {p: 1, q: 1}, &b {p: 2, r: 2}, {p: 0, <<: [*a, *b], q: 3}, &a 5, *a]",
    "last line": HEAD + "spec: |\n  no line end",
    "empty documents": f"---\n# nothing\n---\n{HEAD}--- # next\n{HEAD}...\n---\nnull\n",
    "list": json.dumps(
        {"apiVersion": "example.com/v1", "kind": "ThingList", "items": [THING, {"metadata": {"name": "b"}}]}
    ),
    "json stream": JSON + JSON,
    "windows": (HEAD + "spec: |\n  é\n  ü\n").replace("\n", "\r\n").encode("utf-16"),
    "byte order marks": f"\ufeff{HEAD}---\n\ufeff{HEAD}",
}


def kubectl_reads(path):
    """The objects as kubectl holds them, or None if it cannot read them. Needs no cluster."""
    command = [tool("kubectl"), "label", "--local", "-f", path, "-o", "json", "absent-"]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"KUBECONFIG": os.devnull})
    if done.returncode:
        return None
    found = json.loads("[" + done.stdout.replace("\n}\n{\n", "},{") + "]")
    for obj in found:
        obj["metadata"].pop("labels", None)
    return found


def we_read(path):
    with suppress(InputError):
        return [document.object for document in manifests.read([str(path)], lambda warning: None)]


@pytest.mark.parametrize("name", FILES)
def test_we_read_what_kubectl_reads(name, tmp_path):
    data = FILES[name]
    (tmp_path / "a.yaml").write_bytes(data if isinstance(data, bytes) else data.encode())
    expected = kubectl_reads(tmp_path / "a.yaml")
    assert expected
    assert canonical(we_read(tmp_path / "a.yaml")) == canonical(expected)


def canonical(objects):
    """Lines that tell true from 1, but not a huge integer from the float that Go prints as one."""
    text = json.dumps(objects)
    exact = json.loads(text, parse_int=lambda digits: int(digits) if len(digits) < 19 else float(digits))
    return json.dumps(exact, sort_keys=True, indent=0).splitlines()


@pytest.mark.parametrize("spec", ["spec: .inf", "spec: {~: 1}", "spec: &a [*a]", "<<: 1", "spec: !!int x"])
def test_we_refuse_what_kubectl_refuses(spec, tmp_path):
    (tmp_path / "a.yaml").write_text(HEAD + spec)
    assert (kubectl_reads(tmp_path), we_read(tmp_path)) == (None, None)


def test_a_folder_gives_the_same_files_in_the_same_order(tmp_path):
    (tmp_path / "below").mkdir()
    for name in ("b.yml", "B.json", "a10.yaml", "a2.yaml", ".c.yaml", "d.YAML", "e.txt", "below/f.yaml"):
        (tmp_path / name).write_text(json.dumps(THING | {"spec": name}))
    assert len(kubectl_reads(tmp_path)) == 5
    assert we_read(tmp_path) == kubectl_reads(tmp_path)


def test_kubectl_reads_back_what_we_dump(tmp_path):
    texts = [
        *SCALARS,
        "",
        " a",
        "a\n---\nb\n",
        "a\r\nb",
        "\x1b\x85\u2028\ufeff",
        "# a",
        "a: b",
        ".inf",
        "\U0001f600",
    ]
    written = [
        THING | {"spec": {text: text for text in texts}, "last": "kept\n\n"},
        THING | {"spec": [1.5e-9, 1e30, -1, True, None, {}, []]},
    ]
    (tmp_path / "a.yaml").write_text(manifests.dump(written), encoding="utf-8")
    assert canonical(kubectl_reads(tmp_path)) == canonical(written)
