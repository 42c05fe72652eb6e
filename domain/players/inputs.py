"""A command as its journal entry records it: its own fields, by position. The entry has the annotations."""

from typing import Any

import msgspec
from msgspec.structs import astuple

from questledger.domain.players.commands import Annotations, Command, name_of
from questledger.domain.players.journal import Entry
from questledger.domain.players.rules.registry import RULES

# After `player_id`, and before the annotations, which are keyword-only and so come last.
_OWN_FIELDS = slice(1, -len(Annotations.__struct_fields__))
_EMPTY: tuple[object, ...] = (None, {}, [])

_pack = msgspec.msgpack.Encoder().encode


def encode_inputs(command: Command) -> bytes:
    """The bytes for `Entry.inputs`. Empty fields at the end are left out."""
    values = [*astuple(command)[_OWN_FIELDS]]
    while values and values[-1] in _EMPTY:
        values.pop()
    try:
        return _pack(values)
    except OverflowError:
        # Only amounts of reputation are not bounded by their type, and their rules refuse this one by name.
        return b""


def inputs_of(entry: Entry) -> dict[str, Any] | None:
    """The fields that an entry's command was sent with, less those left empty. None if it records no command."""
    if not entry.inputs:
        return None
    kind = next(kind for kind in RULES if name_of(kind) == entry.kind)
    fields = zip(kind.__struct_fields__[_OWN_FIELDS], msgspec.msgpack.decode(entry.inputs), strict=False)
    return {name: value for name, value in fields if value not in _EMPTY}
