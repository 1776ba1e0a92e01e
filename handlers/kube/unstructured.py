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


# These three are called some thirty times in a review, so each spares itself the call of `follow`.
def mapping(value: Any, *keys: str) -> Json:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def items(value: Any, *keys: str) -> list[Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, list) else []


def text(value: Any, *keys: str) -> str:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else ""


def content_hash(value: Any, length: int) -> str:
    return sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:length]


def parse_object(document: str) -> Json:
    try:
        parsed = orjson.loads(document)
    except orjson.JSONDecodeError:
        return {}
    return parsed if isinstance(parsed, dict) else {}
