"""Read the settings file. Every fault is one line that names the key and where it is."""

import difflib
from pathlib import Path
from types import UnionType
from typing import Any, NamedTuple, NoReturn, Union, get_args, get_origin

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

_WORDS = {
    inspect.StrType: "text",
    inspect.BoolType: "true or false",
    inspect.VarTupleType: "a list",
    inspect.DictType: "a map",
    inspect.StructType: "a map",
}


class SettingsFile(NamedTuple):
    settings: Settings
    given: Json
    """As the file has them, with no defaults filled in."""


NO_FILE = SettingsFile(Settings(), {})


def load_settings(path: Path | None) -> Settings:
    """The settings in the file, fully checked; the defaults without one."""
    return load_settings_file(path).settings


def load_settings_file(path: Path | None) -> SettingsFile:
    if path is None:
        return NO_FILE
    try:
        return parse_settings_file(decode(read_bytes(path)))
    except Fault as fault:
        raise InputError(f"{printable(str(path))}:{fault}") from None


def parse_settings_file(text: str) -> SettingsFile:
    documents = [(node, kubectl_yaml.construct(node, _refuse)) for node in kubectl_yaml.compose(text)]
    documents = [(node, value) for node, value in documents if value is not None]
    if not documents:
        return NO_FILE
    if len(documents) > 1:
        raise Fault.at(documents[1][0].start_mark, "a second document; the settings are one")
    node, value = documents[0]
    if not isinstance(value, dict):
        raise Fault.at(node.start_mark, f"expected a map of settings, not {_shown(value)}")
    try:
        settings = msgspec.convert(_checked(value, Settings, ()), Settings)
        Context(settings)
    except SettingsError as error:
        raise Fault.at(kubectl_yaml.locate(node, error.key), printable(str(error))) from None
    return SettingsFile(settings, value)


def _refuse(fault: Fault) -> NoReturn:
    raise fault


def _checked(value: Any, annotation: Any, key: SettingsKey) -> Any:
    """`value` without its nulls.

    msgspec judges each value. This walks down to it, since msgspec's own message leaves out the keys of a map, and
    speaks of Python's types.
    """
    options = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    for option in options:
        if isinstance(value, dict) and inspect.is_struct_type(option):
            return _section(value, option, key)
        if isinstance(value, dict) and get_origin(option) is dict:
            names, items = get_args(option)
            return {_checked(k, names, (*key, k[:80])): _checked(v, items, (*key, k)) for k, v in value.items()}
        if isinstance(value, list) and get_origin(option) is tuple:
            return [_checked(item, get_args(option)[0], (*key, index)) for index, item in enumerate(value)]
    try:
        return msgspec.convert(value, annotation)
    except msgspec.ValidationError:
        raise SettingsError(key, f"expected {_wanted(options[0])}, not {_shown(value)}") from None


def _wanted(annotation: Any) -> str:
    schema = inspect.type_info(annotation)
    if isinstance(schema, inspect.Metadata) and schema.extra_json_schema:
        return str(schema.extra_json_schema["description"])
    if isinstance(schema, inspect.LiteralType):
        return " or ".join(map(str, schema.values))
    return _WORDS[type(schema)]


def _section(given: Json, struct: type[msgspec.Struct], key: SettingsKey) -> Json:
    fields = {field.encode_name: field for field in msgspec.structs.fields(struct)}
    section = {}
    for name, value in given.items():
        if name not in fields:
            raise SettingsError((*key, name[:80]), f"unknown key; {_suggestion(name, fields)}")
        if value is not None:
            section[name] = _checked(value, fields[name].type, (*key, name))
    for name, field in fields.items():
        if field.required and name not in section:
            raise SettingsError((*key, name), "is required")
    return section


def _suggestion(name: str, fields: dict[str, msgspec.structs.FieldInfo]) -> str:
    """The nearest key of this section or, for one that lost its indentation, of a section below."""
    known = {
        inner.encode_name.lower(): f"{inner.encode_name}, under {outer}"
        for outer, field in fields.items()
        if inspect.is_struct_type(field.type)
        for inner in msgspec.structs.fields(field.type)
    } | {key.lower(): key for key in fields}
    if nearest := difflib.get_close_matches(name.lower(), known, n=1):
        return f"did you mean {known[nearest[0]]}?"
    return f"the keys here are {', '.join(fields)}"


def _shown(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return msgspec.json.encode(value).decode()
    return "a map" if isinstance(value, dict) else "a list" if isinstance(value, list) else quoted(value)
