import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from admission.documents import manifests
from admission.errors import InputError

HEAD = "apiVersion: v1\nkind: Thing\n"
THING = {"apiVersion": "v1", "kind": "Thing"}


def objects(data, warn=pytest.fail):
    data = data.encode() if isinstance(data, str) else data
    return [document.object for document in manifests.parse(data, "f.yaml", warn)]


def value_of(text):
    return objects(f"{HEAD}value: {text}\n")[0]["value"]


def named(name):
    return {**THING, "metadata": {"name": name}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2026-01-01", "2026-01-01"),
        ("1:30", "1:30"),
        ("=", "="),
        ("<<", "<<"),
        ("y", True),
        ("N", False),
        ("Off", False),
        ("oFF", "oFF"),
        ("~", None),
        ("1e3", 1000),
        ("1.0", 1),
        (".5", 0.5),
        ("0o17", 15),
        ("0755", 493),
        ("089", 89),
        ("0x_1F", 31),
        ("1_000", 1000),
        ("1e999", "1e999"),
        ("99999999999999999999", 1e20),
        ("9" * 5000, "9" * 5000),
        ("'y'", "y"),
        ("!!str 12", "12"),
        ("!!int '12'", 12),
        ("!!binary aGk=", "hi"),
        ("!custom 12", "12"),
        ("{1: a, yes: b, 1.5: c, 0x10: d}", {"1": "a", "true": "b", "1.5": "c", "16": "d"}),
    ],
    ids=lambda value: str(value)[:20],
)
def test_unquoted_text_means_what_it_does_in_go(text, value):
    found = value_of(text)
    assert (found, type(found)) == (value, type(value))


def test_a_merge_overrides_the_keys_above_it_and_yields_to_those_below():
    merged = value_of("[&a {p: 1, q: 1}, &b {p: 2, r: 2}, {p: 0, <<: [*a, *b], q: 3}]")[2]
    assert merged == {"p": 1, "q": 3, "r": 2}


def test_an_alias_is_a_copy_so_that_editing_one_container_leaves_the_other():
    first, second = value_of("[&a {limits: {}}, *a]")
    assert first == second
    assert first["limits"] is not second["limits"]


def test_an_anchor_may_be_defined_again():
    assert value_of("[&a 1, *a, &a 2, *a]") == [1, 1, 2, 2]


def test_empty_documents_are_skipped_and_each_object_knows_its_line():
    text = f"---\n# nothing\n---\n{HEAD}--- # next\n\n{HEAD}---\n"
    assert [d.origin for d in manifests.parse(text.encode(), "f", pytest.fail)] == ["f:4", "f:8"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", [f"{HEAD}note: |\n  é\n  ü", json.dumps({**THING, "note": "é\nü\n"}, indent="\t")])
def test_encodings_and_line_ends_do_not_change_the_object(text, newline, encoding):
    assert objects(text.replace("\n", newline).encode(encoding)) == [{**THING, "note": "é\nü\n"}]


def test_files_joined_with_their_byte_order_marks_are_read():
    assert objects(f"\ufeff{HEAD}---\n\ufeff{HEAD}") == [THING, THING]


@pytest.mark.parametrize("separator", ["", "\n", "\n---\n"])
def test_json_objects_may_follow_one_another(separator):
    assert objects(separator.join(json.dumps(named(n)) for n in "ab")) == [named("a"), named("b")]


def test_flow_style_yaml_is_not_mistaken_for_json():
    assert objects("{apiVersion: v1, kind: Thing}") == [THING]


def test_half_a_surrogate_pair_in_json_is_replaced():
    assert objects(json.dumps(named("\ud800"))) == [named("\ufffd")]


def test_lists_are_opened_in_order_and_type_their_items():
    inner = {"apiVersion": "v1", "kind": "ThingList", "items": [{"metadata": {"name": "b"}}]}
    empty = {"apiVersion": "v1", "kind": "List", "items": None}
    outer = {"apiVersion": "v1", "kind": "List", "items": [named("a"), inner, empty, named("c")]}
    assert objects(json.dumps(outer)) == [named("a"), named("b"), named("c")]


def test_a_kind_that_only_sounds_like_a_list_is_an_object():
    assert objects("apiVersion: a/v1\nkind: AllowList\n") == [{"apiVersion": "a/v1", "kind": "AllowList"}]


def test_a_folder_gives_its_own_manifests_sorted(tmp_path):
    (tmp_path / "below.yaml").mkdir()
    for name in ("c.yml", "a.yaml", "b.json", "d.txt", "below.yaml/e.yaml"):
        (tmp_path / name).write_text(json.dumps(named(name)))
    found = manifests.read([str(tmp_path)], pytest.fail)
    assert [d.object for d in found] == [named("a.yaml"), named("b.json"), named("c.yml")]


def test_a_missing_file_and_a_folder_without_manifests_are_named(tmp_path):
    with pytest.raises(InputError, match=r"gone\\x1b\.yaml: No such file"):
        manifests.read([str(tmp_path / "gone\x1b.yaml")], pytest.fail)
    with pytest.raises(InputError, match=r"the folder has no \.json"):
        manifests.read([str(tmp_path)], pytest.fail)


def test_a_forgotten_separator_is_read_as_kubectl_does_but_not_in_silence():
    warnings = []
    assert objects(f"{HEAD}kind: Other\n", warnings.append) == [{**THING, "kind": "Other"}]
    assert warnings == ["f.yaml:3:1: 'kind' is already set on line 2; the last one wins"]


@pytest.mark.parametrize(
    ("data", "start"),
    [
        (f"{HEAD}a: é\n".encode("latin-1"), "f.yaml:3:4: the byte 0xe9 is not UTF-8"),
        (f"{HEAD}ü: ".encode("utf-8-sig") + b"\xe9", "f.yaml:3:4: the byte 0xe9 is not UTF-8"),
        (f"\ufeff{HEAD}".encode("utf-16-be") + b"\xdc\x00", "f.yaml:3:1: the byte 0xdc is not UTF-16-BE"),
        (HEAD.encode("utf-16-be"), "f.yaml:1:1: the control character"),
        (json.dumps(THING).encode("utf-16-le"), "f.yaml:1:2: "),
    ],
)
def test_another_encoding_is_refused_with_the_place_and_the_remedy(data, start):
    with pytest.raises(InputError, match=r"save the file as UTF-8$") as raised:
        objects(data)
    assert raised.value.message.startswith(start)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
TOWER = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} {'[' * 150}*a{n}{']' * 150}\n" for n in range(9))


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (f"{HEAD}a: b: c", "3:5: mapping values are not allowed"),
        (f"{HEAD}a:\n\tb: c", "4:1: .*not tabs"),
        (f"a:\xa0b\n{HEAD}", "2:11: .*no-break space"),
        (f"```yaml\n{HEAD}```", "1:1: .*Markdown fence"),
        ('{\n // note\n "a": 1}', "3:5: .*// comments"),
        (f"{HEAD}a: 'open\nb: c", "5:1: .*quoted scalar from line 3"),
        (f"{HEAD}a: {{{{ .Values.a }}}}", "3:5: .*Helm template"),
        (f"{HEAD}a: é\x1b[0m", r"3:5: the control character '\\x1b'"),
        (f"{HEAD}a: *b", "3:4: no anchor 'b'"),
        (f"{HEAD}a: &a [*a]", "3:8: no anchor 'a'"),
        (f"{HEAD}a: &a 1\n---\nb: *a", "5:4: no anchor 'a'"),
        (f"{HEAD}<<: 1", "3:1: << needs a map"),
        (f"{HEAD}~: 1", "3:1: a key cannot be null"),
        (f"{HEAD}a: .inf", "3:4: JSON has no .inf"),
        (f"{HEAD}a: !!int x", "3:4: 'x' is not a !!int"),
        (f"{HEAD}a: !!binary é", "3:4: !!binary needs base64"),
        (BOMB, r"\d+:\d+: aliases expand"),
        (TOWER, r"\d+:\d+: nested more than 200"),
        ("[" * 300, "1:201: nested more than 200"),
        ("[" * 100_000, r"1:\d+: .*nest"),
        ('{"a":' * 100_000, r"1:\d+: nested more than 200"),
        ('{"kind": "A"\n "b": 1}', "2:2: bad JSON: Expecting ','"),
        ("hello", "1:1: this document is 'hello', not a Kubernetes object"),
        ("[{}]", "1:1: this document is a list, .*kind: List"),
        (f"{HEAD}---\nkind: Job", "4:1: this document has no apiVersion"),
        ("apiVersion: v1\nkind: List\nitems: [{}]", r"1:1: items\[0\] of this document has no kind"),
        ("apiVersion: v1\nkind: List\nitems: 1", "1:1: the items of this document are not a list"),
    ],
    ids=lambda value: value[-30:],
)
def test_what_cannot_be_read_gives_one_line_with_the_position(text, error):
    with pytest.raises(InputError, match=rf"^f\.yaml:{error}[^\n]*\Z"):
        objects(text)


TEXTS = st.text() | st.text("01.e_+-xob:yYnN~<= \n\r\x85#'")
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(-1e30, 1e30) | TEXTS,
    lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(VALUES)
def test_what_is_dumped_reads_back_the_same_in_both_dialects(value):
    written = [{**THING, "value": value}, THING]
    text = manifests.dump(written)
    assert objects(text) == written
    assert list(yaml.safe_load_all(text)) == written
