"""ClickHouse's RowBinary format, for rows of Int64 and String. It moves packed chunks with no conversion."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any


def encode_rows(rows: Iterable[Sequence[int | str | bytes]]) -> bytes:
    """Rows as the body of an insert."""
    return b"".join(part for row in rows for value in row for part in _encoded(value))


def decode_rows(data: bytes, types: Sequence[type]) -> list[Any]:
    """The rows of a result whose columns are each `int`, `str` or `bytes`."""
    rows, at = [], 0
    while at < len(data):
        row: list[object] = []
        for kind in types:
            size = 8
            if kind is not int:
                size = shift = 0
                while True:
                    size |= (data[at] & 0x7F) << shift
                    at, shift = at + 1, shift + 7
                    if data[at - 1] < 0x80:
                        break
            field, at = data[at : at + size], at + size
            row.append(
                int.from_bytes(field, "little", signed=True)
                if kind is int
                else field.decode()
                if kind is str
                else field
            )
        rows.append(tuple(row))
    return rows


def _encoded(value: int | str | bytes) -> Iterator[bytes]:
    if isinstance(value, int):
        yield value.to_bytes(8, "little", signed=True)
        return
    field = value.encode() if isinstance(value, str) else value
    size = len(field)
    while size >= 0x80:
        yield bytes([size & 0x7F | 0x80])
        size >>= 7
    yield bytes([size])
    yield field
