"""Read the settings file. Every fault is one line that names the key and where it is."""

import difflib
import re
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import msgspec
from msgspec import inspect

from admission.documents import kubectl_yaml
from admission.documents.kubectl_yaml import Fault
from admission.documents.manifests import decode, read_bytes
from admission.errors import InputError
from admission.output.wording import printable
from handlers import Context, Settings, SettingsError
from handlers.core.settings import SettingsKey
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json


class SettingsFile(NamedTuple):
    settings: Settings
    given: Json
    """As the file has them, with no defaults filled in."""


def load_settings(path: Path | None) -> Settings:
    """The settings in the file, fully checked; the defaults without one."""
    return load_settings_file(path).settings


def load_settings_file(path: Path | None) -> SettingsFile:
    if path is None:
        return SettingsFile(Settings(), {})
    try:
        return _parse(decode(read_bytes(path)))
    except Fault as fault:
        raise InputError(f"{printable(str(path))}:{fault}") from None


def parse_settings(text: str) -> Settings:
    return _parse(text).settings


def _parse(text: str) -> SettingsFile:
    documents = [(node, kubectl_yaml.construct(node, _refuse)) for node in kubectl_yaml.compose(text)]
    documents = [(node, value) for node, value in documents if value is not None]
    if not documents:
        return SettingsFile(Settings(), {})
    if len(documents) > 1:
        raise Fault.at(documents[1][0].start_mark, "a second document; the settings are one")
    node, value = documents[0]
    if not isinstance(value, dict):
        raise Fault.at(node.start_mark, f"expected a map of settings, not {_shown(value)}")
    try:
        settings = msgspec.convert(_checked(value, inspect.type_info(Settings), ()), Settings)
        Context(settings)
    except SettingsError as error:
        raise Fault.at(kubectl_yaml.locate(node, error.key), printable(str(error))) from None
    return SettingsFile(settings, value)


def _refuse(fault: Fault) -> NoReturn:
    raise fault


def _checked(value: Any, schema: inspect.Type, key: SettingsKey) -> Any:
    """`value` without its nulls. msgspec would find the same faults, but explains them in Python's terms."""
    wanted = "text"
    match schema:
        case inspect.UnionType():
            return _one_of(value, schema, key)
        case inspect.DictType():
            if isinstance(value, dict):
                return {
                    _checked(name, schema.key_type, (*key, name[:80])): _checked(item, schema.value_type, (*key, name))
                    for name, item in value.items()
                }
            wanted = "a map"
        case inspect.StructType():
            if isinstance(value, dict):
                return _section(value, schema, key)
            wanted = "a map"
        case inspect.VarTupleType():
            if isinstance(value, list):
                return [_checked(item, schema.item_type, (*key, i)) for i, item in enumerate(value)]
            wanted = "a list"
        case inspect.BoolType():
            if isinstance(value, bool):
                return value
            wanted = "true or false"
        case inspect.LiteralType():
            if value in schema.values:
                return value
            wanted = " or ".join(map(str, schema.values))
        case inspect.Metadata(type=inspect.StrType(pattern=str(pattern), max_length=int(longest))):
            if isinstance(value, str) and len(value) <= longest and re.search(pattern, value):
                return value
            wanted = (schema.extra_json_schema or {})["description"]
        case inspect.StrType():
            if isinstance(value, str):
                return value
        case _:
            raise TypeError(f"no check for {schema}")
    raise SettingsError(key, f"expected {wanted}, not {_shown(value)}")


def _one_of(value: Any, schema: inspect.UnionType, key: SettingsKey) -> Any:
    """A union is `X | None`, or text or a map."""
    if value is None and schema.includes_none:
        return None
    maps = [option for option in schema.types if isinstance(option, inspect.DictType) and isinstance(value, dict)]
    return _checked(value, (*maps, *schema.types)[0], key)


def _section(given: dict[str, Any], schema: inspect.StructType, key: SettingsKey) -> dict[str, Any]:
    fields = {field.encode_name: field for field in schema.fields}
    section = {}
    for name, value in given.items():
        if name not in fields:
            raise SettingsError((*key, name[:80]), f"unknown key; {_suggestion(name, schema)}")
        if value is not None:
            section[name] = _checked(value, fields[name].type, (*key, name))
    for name, field in fields.items():
        if field.required and name not in section:
            raise SettingsError((*key, name), "is required")
    return section


def _suggestion(name: str, schema: inspect.StructType) -> str:
    """The nearest key of this section or, for one that lost its indentation, of a section below."""
    known = {
        inner.encode_name.lower(): f"{inner.encode_name}, under {field.encode_name}"
        for field in schema.fields
        if isinstance(field.type, inspect.StructType)
        for inner in field.type.fields
    } | {field.encode_name.lower(): field.encode_name for field in schema.fields}
    if nearest := difflib.get_close_matches(name.lower(), known, n=1):
        return f"did you mean {known[nearest[0]]}?"
    return f"the keys here are {', '.join(field.encode_name for field in schema.fields)}"


def _shown(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return msgspec.json.encode(value).decode()
    return "a map" if isinstance(value, dict) else "a list" if isinstance(value, list) else quoted(value)
