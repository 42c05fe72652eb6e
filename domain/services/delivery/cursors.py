"""The feed's cursors as text."""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from contextlib import suppress
from hashlib import blake2b

import msgspec

from questledger.domain.ports.feed import KEY_BITS, MAX_PARTITIONS, Cursor, Place
from questledger.domain.refusals import INVALID_CURSOR
from questledger.domain.views.paging import Paging

# The low bits of a partition's first key are zero, and are left out.
_SHIFT = KEY_BITS - 8
_CHECKSUM_BYTES = 9
_MAX_CHARS = 32 * MAX_PARTITIONS

_unpack = msgspec.msgpack.Decoder(Cursor).decode


def format_cursor(cursor: Cursor) -> str:
    """A cursor on one partition is an ordinary paging cursor. Any other is MessagePack and a checksum, with no dot."""
    if len(cursor) == 1:
        return Paging(("feed",), None, 1).cursor_after((cursor[0].position, cursor[0].mark))
    packed = msgspec.msgpack.encode([(place.first_key >> _SHIFT, place.position, place.mark) for place in cursor])
    checksum = blake2b(packed, digest_size=_CHECKSUM_BYTES, person=b"feed").digest()
    return urlsafe_b64encode(packed + checksum).decode().rstrip("=")


def parse_cursor(text: str) -> Cursor:
    """The cursor that `format_cursor` wrote as this text."""
    if "." in text:
        return (Place(0, *Paging(("feed",), text, 1, start=(0, 0)).after),)
    with suppress(ValueError, OverflowError, msgspec.DecodeError):
        places = _unpack(urlsafe_b64decode(text[:_MAX_CHARS] + "==")[:-_CHECKSUM_BYTES])
        cursor = tuple(Place(place.first_key << _SHIFT, place.position, place.mark) for place in places)
        first_keys = {place.first_key for place in cursor}
        in_range = all(0 <= number < 2**63 for place in cursor for number in msgspec.structs.astuple(place))
        if in_range and 0 in first_keys and len(first_keys) == len(cursor) and format_cursor(cursor) == text:
            return cursor
    raise INVALID_CURSOR("The cursor is damaged, or was made for another route.")
