"""Array parameters. A column of many rows travels as one, which is far cheaper than adapting each value."""

from collections.abc import Sequence
from struct import Struct

import msgspec
from psycopg import adapters, postgres
from psycopg.adapt import Dumper
from psycopg.pq import Format

_BYTEA, _TEXT = postgres.types["bytea"], postgres.types["text"]
# Dimensions, whether any element is null, the element type, the length and the lower bound.
_header = Struct("!iiIii").pack
_length = Struct("!i").pack
_NULL = _length(-1)
_to_json = msgspec.json.Encoder().encode


class _Blobs(bytes):
    __slots__ = ()


class _Texts(bytes):
    __slots__ = ()


def literal(values: Sequence[object]) -> str:
    """Numbers, booleans, times or enum labels as an array literal, which differs from JSON only in its brackets."""
    return "{" + _to_json(values)[1:-1].decode() + "}"


def blobs(values: Sequence[bytes | None]) -> bytes:
    """A bytea[] in the binary format."""
    return _Blobs(_binary(_BYTEA.oid, values))


def texts(values: Sequence[str | None]) -> bytes:
    """A text[] in the binary format."""
    return _Texts(_binary(_TEXT.oid, [None if value is None else value.encode() for value in values]))


def _binary(element_oid: int, values: Sequence[bytes | None]) -> bytes:
    elements = [_NULL if value is None else _length(len(value)) + value for value in values]
    return _header(1, 1, element_oid, len(values), 1) + b"".join(elements)


class _BlobsDumper(Dumper):
    format, oid = Format.BINARY, _BYTEA.array_oid

    def dump(self, obj: bytes) -> bytes:
        return obj


class _TextsDumper(_BlobsDumper):
    oid = _TEXT.array_oid


adapters.register_dumper(_Blobs, _BlobsDumper)
adapters.register_dumper(_Texts, _TextsDumper)
