"""Read JSON of any shape without failing."""

from hashlib import sha256
from typing import Any

import msgspec
import orjson

Json = dict[str, Any]


Keys = tuple[str, ...]


def dig(value: Any, *keys: str) -> Any:
    """The value under `keys`, or None where the way is missing or is not a map."""
    return follow(value, keys)


def follow(value: Any, keys: Keys) -> Any:
    try:
        for key in keys:
            value = value.get(key)
            if value is None:
                return None
    except AttributeError:
        return None
    return value


def mapping(value: Any, *keys: str) -> Json:
    found = follow(value, keys)
    return found if isinstance(found, dict) else {}


def items(value: Any, *keys: str) -> list[Any]:
    found = follow(value, keys)
    return found if isinstance(found, list) else []


def text(value: Any, *keys: str) -> str:
    found = follow(value, keys)
    return found if isinstance(found, str) else ""


def content_hash(value: Any, length: int) -> str:
    return sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:length]


def parse_object(document: str) -> Json:
    try:
        parsed = orjson.loads(document)
    except orjson.JSONDecodeError:
        return {}
    return parsed if isinstance(parsed, dict) else {}
