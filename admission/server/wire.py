"""AdmissionReview v1: bytes to values and back. Pure."""

from binascii import b2a_base64
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import msgspec
import orjson

from admission.server.skim import skim
from handlers import Decision, Request
from handlers.kube.quoting import quoted
from handlers.kube.unstructured import Json, text

API_VERSION = "admission.k8s.io/v1"
MAX_BODY = 7 * 2**20
"""As in Kueue's own webhooks."""
MAX_BRACKETS = 1_000_000
"""The most `{` and `[` in a body. Parsed, each takes up to 200 bytes. Two objects that fit etcd have far fewer."""
MAX_DEPTH = 1024
"""orjson's own limit, so that checking it costs nothing."""
MAX_UID = 128
MAX_WARNINGS = 4096
"""Characters in all. Past this the API server cuts each warning short, and drops the last ones."""

_OPERATIONS = ("CREATE", "UPDATE", "DELETE", "CONNECT")
_encode = msgspec.json.encode  # a patch may hold a user's value, and orjson cannot write every one that can be read


class BadReview(Exception):
    """A request that is not an AdmissionReview. The reply is `status`, with this cause."""

    def __init__(self, cause: str, status: HTTPStatus = HTTPStatus.BAD_REQUEST) -> None:
        super().__init__(cause)
        self.status = status


@dataclass(slots=True)
class AdmissionReview:
    uid: str
    operation: str
    dry_run: bool
    request: Request | None
    """None when there is nothing to decide: DELETE, CONNECT and every subresource."""
    namespace: str = ""
    name: str = ""
    """The object's name, or else its generateName."""

    def take_request(self) -> Request | None:
        """Hand the request over, so that its memory is freed as soon as the rules are done."""
        request, self.request = self.request, None
        return request


def check_size(size: int) -> None:
    if size > MAX_BODY:
        raise BadReview(f"the body is over {MAX_BODY >> 20} MiB", HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


def check_content_type(value: bytes) -> None:
    if value != b"application/json" and value.partition(b";")[0].strip().lower() != b"application/json":
        cause = f"Content-Type is {quoted(value.decode('latin-1'))}; expected application/json"
        raise BadReview(cause, HTTPStatus.UNSUPPORTED_MEDIA_TYPE)


def parse(body: bytes) -> AdmissionReview:
    """Check the envelope. What is inside the objects is for the handlers to judge."""
    check_size(len(body))
    envelope = skim(body, MAX_DEPTH) or _load(body)
    if type(envelope) is not dict:
        raise BadReview("the body is not a JSON object")
    if envelope.get("apiVersion") != API_VERSION:
        raise _unexpected("apiVersion", envelope.get("apiVersion"), API_VERSION)
    if envelope.get("kind") != "AdmissionReview":
        raise _unexpected("kind", envelope.get("kind"), "AdmissionReview")
    request = envelope.get("request")
    if type(request) is not dict:
        raise _unexpected("request", request, "an object")

    uid, operation = request.get("uid"), request.get("operation")
    if type(uid) is not str or not 0 < len(uid) <= MAX_UID:
        raise _unexpected("request.uid", uid, f"a string of 1 to {MAX_UID} characters")
    if operation not in _OPERATIONS:
        raise _unexpected("request.operation", operation, "one of " + ", ".join(_OPERATIONS))
    dry_run = _optional(request, "dryRun", False)
    if _optional(request, "subResource", "") or operation in ("DELETE", "CONNECT"):
        return AdmissionReview(uid, operation, dry_run, None)

    new = _object(request, "object")
    old = _object(request, "oldObject") if operation == "UPDATE" else None
    namespace = _optional(request, "namespace", "") or text(new, "metadata", "namespace") or "default"
    name = text(new, "metadata", "name") or text(new, "metadata", "generateName")
    manager = text(request, "options", "fieldManager")
    user = text(request, "userInfo", "username")
    return AdmissionReview(uid, operation, dry_run, Request(new, old, namespace, manager, user), namespace, name)


def _load(body: bytes) -> Any:
    if len(body) > MAX_BRACKETS and body.count(b"{") + body.count(b"[") > MAX_BRACKETS:
        cause = f"the body has over {MAX_BRACKETS:,} maps and lists, counting each {{ and [ in it"
        raise BadReview(cause, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        if "depth" in error.msg or "recursion" in error.msg:
            raise BadReview(f"the body is nested more than {MAX_DEPTH} levels deep") from None
        raise BadReview(f"the body is not JSON: {error}") from None


def _optional(request: Json, key: str, default: Any) -> Any:
    value = request.get(key)
    if value is None:
        return default
    if type(value) is not type(default):
        raise _unexpected(f"request.{key}", value, "a string" if default == "" else "true or false")
    return value


def _object(request: Json, key: str) -> Json:
    found = request.get(key)
    if type(found) is not dict:
        raise _unexpected(f"request.{key}", found, "an object")
    if "kind" not in found or "apiVersion" not in found:
        # Go callers other than the API server leave these out, and an object of no kind would pass uncharged.
        group, version = text(request, "kind", "group"), text(request, "kind", "version")
        found.setdefault("apiVersion", f"{group}/{version}" if group else version)
        found.setdefault("kind", text(request, "kind", "kind"))
    return found


def _unexpected(path: str, found: object, wanted: str) -> BadReview:
    shown = {type(None): "missing", dict: "an object", list: "a list"}.get(type(found)) or quoted(found)
    return BadReview(f"{path} is {shown}; expected {wanted}")


def answer(uid: str, decision: Decision) -> bytes:
    """The body of the HTTP 200 that carries a decision, refusals included."""
    response: Json = {"uid": uid, "allowed": not decision.refusals}
    if decision.refusals:
        response["status"] = _status(HTTPStatus.FORBIDDEN, "\n".join(map(str, decision.refusals)))
    elif decision.patch:
        response["patchType"] = "JSONPatch"
        response["patch"] = b2a_base64(_encode(decision.patch), newline=False).decode()
    if decision.warnings:
        response["warnings"] = _as_warnings(decision.warnings)
    return orjson.dumps({"apiVersion": API_VERSION, "kind": "AdmissionReview", "response": response})


def failure(status: HTTPStatus, cause: str) -> bytes:
    """The body of any other reply. The API server passes the cause on to the user only from a Status."""
    return orjson.dumps({"apiVersion": "v1", "kind": "Status", **_status(status, cause)})


def _status(status: HTTPStatus, message: str) -> Json:
    reason = status.name.title().replace("_", "")
    message = message.encode(errors="backslashreplace").decode()  # a file's name need not be UTF-8
    return {"status": "Failure", "code": status.value, "reason": reason, "message": message}


def _as_warnings(warnings: list[str]) -> list[str]:
    """The API server drops a warning that holds a control character, and merges equal ones."""
    lines = list(dict.fromkeys(_one_line(warning, MAX_WARNINGS // 4) for warning in warnings))
    room = MAX_WARNINGS - 64  # less the last line
    for shown, line in enumerate(lines):
        room -= len(line)
        if room < 0:
            return [*lines[:shown], f"slicetoll left out {len(lines) - shown} more warnings"]
    return lines


def _one_line(warning: str, limit: int) -> str:
    if len(warning) > limit:
        warning = warning[: limit - 3] + "..."
    return warning if warning.isprintable() else "".join(c if c.isprintable() else " " for c in warning)
