"""A command as its journal entry records it: its own fields, by position. The entry has the annotations."""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
from msgspec.structs import astuple

from questledger.domain.players.commands import Annotations, Command, Event, Report, name_of
from questledger.domain.players.events import MalformedEvent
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
    kind, _ = _reader(entry.kind)
    fields = zip(kind.__struct_fields__[_OWN_FIELDS], msgspec.msgpack.decode(entry.inputs), strict=False)
    return {name: value for name, value in fields if value not in _EMPTY}


def command_of(entry: Entry, player_id: str) -> Command:
    """The command that an entry records. Raises ValueError if it records none that can be read."""
    kind, decode = _reader(entry.kind)
    try:
        fields = astuple(decode(entry.inputs))
    except msgspec.ValidationError:
        if kind is not Report:
            raise
        events, *facts = msgspec.msgpack.decode(entry.inputs)
        fields = (list(map(_event, events)), *facts)
    return kind(
        player_id,
        *fields,
        idempotency_key=entry.idempotency_key,
        correlation_id=entry.correlation_id,
        reason=entry.reason,
    )


def _event(fields: dict[str, Any]) -> Event:
    return MalformedEvent(**fields) if "fault" in fields else msgspec.convert(fields, Event)


@cache
def _reader(name: str) -> tuple[type[Command], Callable[[bytes], msgspec.Struct]]:
    """The type of command with this name, and a decoder of its own fields."""
    if (kind := next((kind for kind in RULES if name_of(kind) == name), None)) is None:
        raise ValueError(f"there is no command {name!r}")
    # A required field that is left out was an empty mapping.
    fields: list[tuple[str, Any, Any]] = [
        (each.name, each.type, msgspec.field(default_factory=dict) if each.required else _default(each))
        for each in msgspec.structs.fields(kind)[_OWN_FIELDS]
    ]
    return kind, msgspec.msgpack.Decoder(msgspec.defstruct(name, fields, array_like=True, gc=False)).decode


def _default(field: msgspec.structs.FieldInfo) -> Any:
    return msgspec.field(default_factory=field.default_factory) if field.default is msgspec.NODEFAULT else field.default
