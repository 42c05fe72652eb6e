"""Array arguments for `Database.call`. One for each column is far cheaper than adapting each value."""

from collections.abc import Sequence
from struct import Struct

import msgspec
from psycopg import postgres

_BYTEA, _TEXT = postgres.types["bytea"], postgres.types["text"]
# Dimensions, whether any element is null, the element type, the length and the lower bound.
_header = Struct("!iiIii").pack
_length = Struct("!i").pack
_NULL = _length(-1)
_to_json = msgspec.json.Encoder().encode


def literal(values: Sequence[object]) -> str:
    """Numbers, booleans, times or enum labels as an array literal, which differs from JSON only in its brackets."""
    return "{" + _to_json(values)[1:-1].decode() + "}"


def blobs(values: Sequence[bytes | None]) -> bytes:
    """A bytea[] in the binary format."""
    return _binary(_BYTEA.oid, values)


def texts(values: Sequence[str | None]) -> bytes:
    """A text[] in the binary format."""
    return _binary(_TEXT.oid, [None if value is None else value.encode() for value in values])


def _binary(element_oid: int, values: Sequence[bytes | None]) -> bytes:
    elements = [_NULL if value is None else _length(len(value)) + value for value in values]
    return _header(1, 1, element_oid, len(values), 1) + b"".join(elements)
