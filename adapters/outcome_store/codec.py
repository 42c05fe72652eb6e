"""The packed codec: a run of one outcome's values in the fewest bytes that give them back exactly.

A chunk is a little-endian header (format, layout, decimal places, a spare byte, world count) and its values. There is
no general compression: most chunks decode as a view of their bytes.
"""

import struct

import numpy as np

from questledger.domain.outcomes.contexts import Column
from questledger.domain.refusals import RefusalCode, RefusalKind

CORRUPT_CONTEXT = RefusalCode("corrupt_context", RefusalKind.BUG)

MAX_CHUNK_WORLDS = 2**17

_FORMAT = 1
_HEADER = struct.Struct("<BBBxI")
_TYPES = tuple(map(np.dtype, ("u1", "i1", "<u2", "<i2", "<i4", "<i8", "<f4", "<f8")))
_RANGES = [(int(np.iinfo(each).min), int(np.iinfo(each).max)) for each in _TYPES[:6]]
_INT32, _FLOAT32, _FLOAT64 = 4, 6, 7
_BITS, _NIBBLES = 8, 9
# Added to a layout when its one value stands for every world.
_CONSTANT = 0x80
_MAX_PLACES = 6


def pack(values: Column) -> bytes:
    """Pack 1 to `MAX_CHUNK_WORLDS` values. Whole numbers become integers, and 0 and 1 alone become truth values."""
    count, flag, places = len(values), 0, 0
    assert 0 < count <= MAX_CHUNK_WORLDS
    if values[0] == values[-1] and (values == values[0]).all():
        values, flag = values[:1], _CONSTANT
    if values.dtype.kind == "f":
        with np.errstate(all="ignore"):
            values, places = _narrowed(values.astype(np.float64, copy=False))
    if values.dtype.kind == "f":
        layout = _FLOAT32 if values.itemsize == 4 else _FLOAT64
    else:
        low, high = int(values.min()), int(values.max())
        layout = next(index for index, (least, most) in enumerate(_RANGES) if least <= low and high <= most)
        if low >= 0 and high < 16 and not places:
            layout = _BITS if high <= 1 else _NIBBLES
    return _HEADER.pack(_FORMAT, layout | flag, places, count) + _payload(values, layout).tobytes()


def unpack(chunk: bytes) -> Column:
    """The values of a chunk. Floats come back as doubles."""
    if len(chunk) < _HEADER.size:
        raise CORRUPT_CONTEXT("A stored chunk is shorter than its header.")
    version, tag, places, count = _HEADER.unpack_from(chunk)
    layout, stored = tag & ~_CONSTANT, 1 if tag & _CONSTANT else count
    known = version == _FORMAT and layout <= _NIBBLES and places <= (_MAX_PLACES if layout <= _INT32 else 0)
    if not known or not 0 < count <= MAX_CHUNK_WORLDS or len(chunk) != _HEADER.size + _payload_size(layout, stored):
        raise CORRUPT_CONTEXT("A stored chunk is damaged, or was written by a newer release.")
    values = np.frombuffer(chunk, _TYPES[layout if layout < _BITS else 0], offset=_HEADER.size)
    if layout == _BITS:
        values = np.unpackbits(values, count=stored).view(np.bool_)
    elif layout == _NIBBLES:
        values = np.concatenate((values & 15, values >> 4))[:stored]
    elif places:
        values = values / 10.0**places
    elif layout == _FLOAT32:
        with np.errstate(invalid="ignore"):
            values = values.astype(np.float64)
    return values if stored == count else np.full(count, values[0])


def _narrowed(values: Column) -> tuple[Column, int]:
    for places in range(_MAX_PLACES + 1):
        # The first few values rule out most scales for almost nothing.
        if _scaled(values[:32], places) is not None and (whole := _scaled(values, places)) is not None:
            return whole, places
    single = values.astype(np.float32)
    return single if ((single == values) | np.isnan(values)).all() else values, 0


def _scaled(values: Column, places: int) -> Column | None:
    whole = np.rint(values * 10.0**places)
    exact = (whole / 10.0**places == values).all() and np.abs(whole).max() < (2**31 if places else 2**53)
    return whole.astype(np.int64) if exact else None


def _payload(values: Column, layout: int) -> Column:
    if layout == _BITS:
        return np.packbits(values != 0)
    if layout == _NIBBLES:
        half = _payload_size(layout, len(values))
        low, high = values[:half].astype(np.uint8), values[half:].astype(np.uint8)
        low[: len(high)] |= high << 4
        return low
    return values.astype(_TYPES[layout], copy=False)


def _payload_size(layout: int, count: int) -> int:
    if layout < _BITS:
        return count * _TYPES[layout].itemsize
    return -(-count // (8 if layout == _BITS else 2))
