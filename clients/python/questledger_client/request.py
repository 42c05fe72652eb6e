"""Requests, from the arguments of a call."""

import re
from datetime import datetime
from math import isfinite
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import msgspec

from questledger_client.model import Model

JSON = b"content-type: application/json\r\n"

_PLACEHOLDER = re.compile(r"{(\w+)}")
_has_control_character = re.compile(r"[\x00-\x1f\x7f]").search


class Request(NamedTuple):
    """A request that any server can be sent. `headers` are whole lines."""

    method: str
    target: str
    headers: bytes = b""
    body: bytes = b""


def request_of(
    route: str, fields: dict[str, Any], query: dict[str, Any], headers: dict[str, Any], file: bytes | None = None
) -> Request:
    """`route` is a method and a path. `fields` fill in the path, and the rest are the body. None is left out."""
    method, path = route.split()
    body = present(fields)
    target = _PLACEHOLDER.sub(lambda found: _segment(found[1], body.pop(found[1], "")), path)
    pairs = [(name, _text(each)) for name, value in present(query).items() for each in _values(value)]
    target += f"?{urlencode(pairs)}" if pairs else ""
    lines = b"".join(header(name, str(value)) for name, value in present(headers).items())
    if file is not None:
        return Request(method, target, lines + b"content-type: application/octet-stream\r\n", file)
    return Request(method, target, lines + JSON, encode(body)) if body else Request(method, target, lines)


def present(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields that are not None. NaN and infinity are refused: in JSON they become null, which means the default."""
    for name, value in fields.items():
        if isinstance(value, float) and not isfinite(value):
            raise ValueError(f"`{name}` cannot be {value}.")
    return {name: value for name, value in fields.items() if value is not None}


def encode(value: object) -> bytes:
    """JSON. Raises for what it cannot hold."""
    return msgspec.json.encode(value, enc_hook=_json_of)


def header(name: str, value: str) -> bytes:
    """One header line."""
    if _has_control_character(value):
        raise ValueError(f"The header {name} cannot hold a control character.")
    return f"{name}: {value}\r\n".encode()


def _json_of(value: object) -> object:
    if isinstance(value, Model):
        return value.to_dict()
    # msgspec does not encode subclasses, which frameworks use for ids and for safe text.
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    raise TypeError(f"JSON cannot hold a value of type {type(value).__name__}.")


def _segment(name: str, value: object) -> str:
    # Such a path would name another route, here or after a proxy has normalized it.
    if value in ("", ".", ".."):
        raise ValueError(f"`{name}` cannot be {value!r}.")
    return quote(str(value), safe="")


def _values(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return value.isoformat() if isinstance(value, datetime) else str(value)
