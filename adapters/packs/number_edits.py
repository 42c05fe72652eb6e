"""Finding and setting the numbers of a pack that has no files, by their paths."""

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from decimal import Decimal, InvalidOperation
from functools import reduce
from operator import getitem
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from questledger.adapters.packs.csv_round_trip import cell_value, name_within
from questledger.adapters.packs.document import Checked
from questledger.adapters.packs.loader import INVALID_PACK, PACK_FORMAT
from questledger.domain.content.diff import defaults_of
from questledger.domain.content.pack import Pack
from questledger.domain.content.validation.findings import FieldPath, format_path, safe_text


class EditableNumber(Struct, frozen=True):
    """A number that is not at its default, and the name of what it belongs to. A duration counts in minutes."""

    at: FieldPath
    name: str
    number: int | float
    is_duration: bool

    @property
    def path(self) -> str:
        """Its place in the pack, as text."""
        return format_path(self.at)


def numbers_matching(pack: Pack, text: str) -> Iterator[EditableNumber]:
    """The numbers with this text in their path or name. The pack is read only as far as they are asked for."""
    text = text.casefold()
    # Digits alone may be a position in a list, which JSON does not spell out.
    words = [word for word in re.findall(r"\w+", text) if not word.isdecimal()]
    for at, part in _parts(pack):
        spelled = msgspec.json.encode((at, part)).decode().casefold() if words else ""
        if all(word in spelled for word in words):
            yield from (each for each in _numbers(part, at) if text in f"{each.path}\n{each.name}".casefold())


def changed_numbers(pack: Pack, typed: Mapping[str, str]) -> dict[str, str]:
    """Those of the typed numbers that differ from the pack's."""
    return {each.path: typed[each.path] for each, number in _located(pack, typed) if number != each.number}


def with_numbers(pack: Pack, typed: Mapping[str, str]) -> Checked[Pack]:
    """The pack with these numbers, checked."""
    data = msgspec.json.decode(msgspec.json.encode(pack))
    for each, number in _located(pack, typed):
        value = f"{'-' * (number < 0)}PT{round(abs(number) * 60)}S" if each.is_duration else number
        reduce(getitem, each.at[:-1], data)[each.at[-1]] = value
    return PACK_FORMAT.convert(data, "the draft")


def _located(pack: Pack, typed: Mapping[str, str]) -> Iterator[tuple[EditableNumber, int | float]]:
    # A path that starts with a part's path may be in that part.
    lines = "".join(f"\n{path}" for path in typed)
    parts = ((at, part) for at, part in _parts(pack) if f"\n{format_path(at)}" in lines)
    found = {each.path: each for at, part in parts for each in _numbers(part, at)}
    for path, text in typed.items():
        if path not in found:
            raise INVALID_PACK(f"The pack has no number at {safe_text(path)}.")
        yield found[path], _parsed(path, text)


def _parts(pack: Pack) -> Iterator[tuple[FieldPath, Any]]:
    """Each entry of a section, and each other field."""
    for field, value in _inside(pack):
        if isinstance(value, dict):
            yield from (((field, id_), entry) for id_, entry in value.items())
        else:
            yield (field,), value


def _numbers(value: Any, at: FieldPath, name: str = "") -> Iterator[EditableNumber]:
    if isinstance(value, int | float | timedelta) and not isinstance(value, bool):
        yield EditableNumber(at, name, cell_value(value), isinstance(value, timedelta))
    for key, each in _inside(value):
        yield from _numbers(each, (*at, key), name_within(name, value))


def _inside(value: object) -> Iterable[tuple[str | int, Any]]:
    """A value's entries, or its fields without `meta` and those at their defaults."""
    if isinstance(value, Struct):
        fields = zip(defaults_of(type(value)).items(), astuple(value), strict=True)
        return [(field, own) for (field, default), own in fields if field != "meta" and own is not default]
    if isinstance(value, dict):
        return value.items()
    return enumerate(value) if isinstance(value, tuple) else ()


def _parsed(path: str, text: str) -> int | float:
    try:
        if (number := Decimal(text)).copy_abs() < 10**17:
            return int(number) if number == number.to_integral_value() else float(number)
    except InvalidOperation:
        pass
    raise INVALID_PACK(f"{safe_text(path)} needs a plain number of up to 17 digits, not '{safe_text(text)}'.")
