"""What changed between two packs, field by field."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from functools import cache
from itertools import zip_longest
from typing import Any, Literal

from msgspec import NODEFAULT, Struct
from msgspec.structs import astuple, fields, replace

from questledger.domain.content.pack import Pack, default_board
from questledger.domain.content.validation.findings import format_path
from questledger.domain.content.values import FieldPath, Range, Variable

_MAX_VALUE_CHARS = 200
_SIGNS = {"added": "+", "removed": "-", "changed": "~"}


class Difference(Struct, frozen=True):
    """One value that was added, removed or changed. `before` and `after` are plain JSON data."""

    path: str
    kind: Literal["added", "removed", "changed"]
    before: Any = None
    after: Any = None


def diff_packs(old: Pack, new: Pack) -> list[Difference]:
    """Every difference. A field that is left out compares as its default."""
    differences = list(_compare((), replace(old, based_on=None), replace(new, based_on=None)))
    # Order alone matters in two places: without `main`, the first board is the default.
    before, after = default_board(old), default_board(new)
    if before != after:
        differences.append(Difference("(default board)", "changed", before, after))
    # And a player gets the last tier that they meet.
    for id_ in (id_ for id_ in new.goals if id_ in old.goals):
        was, now = (
            [tier for tier in a.goals[id_].tiers if tier in b.goals[id_].tiers] for a, b in ((old, new), (new, old))
        )
        if was != now:
            differences.append(Difference(f"{format_path(('goals', id_, 'tiers'))} (order)", "changed", was, now))
    return differences


def render_differences(differences: Sequence[Difference]) -> str:
    """One line for each difference, safe to print in a terminal."""
    lines = []
    for difference in differences:
        sides = {"added": [difference.after], "removed": [difference.before]}
        values = sides.get(difference.kind, [difference.before, difference.after])
        lines.append(f"{_SIGNS[difference.kind]} {difference.path}: {' -> '.join(map(_brief, values))}")
    return "\n".join(lines) or "No differences."


def _compare(at: FieldPath, old: Any, new: Any) -> Iterator[Difference]:
    # Equality alone would miss a filter that changes from 1 to true.
    if old is new or (old == new and repr(old) == repr(new)):
        return
    if old is None or new is None:
        yield Difference(format_path(at), "added" if old is None else "removed", _plain(old), _plain(new))
    elif isinstance(old, Struct) and type(old) is type(new) and not isinstance(old, Range | Variable):
        for name, before, after in zip(old.__struct_encode_fields__, astuple(old), astuple(new), strict=True):
            yield from _compare((*at, name), before, after)
    elif isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            if key in old and key in new:
                yield from _compare((*at, key), old[key], new[key])
            else:
                kind: Literal["added", "removed"] = "added" if key in new else "removed"
                yield Difference(format_path((*at, key)), kind, _plain(old.get(key)), _plain(new.get(key)))
    elif _are_rows(old) and _are_rows(new) and len(old) == len(new):
        for position, (before, after) in enumerate(zip(old, new, strict=True)):
            yield from _compare((*at, position), before, after)
    elif _are_rows(old) and _are_rows(new):
        yield from _compare_rows(at, old, new)
    elif not _same(_plain(old), _plain(new)):
        yield Difference(format_path(at), "changed", _plain(old), _plain(new))


def _compare_rows(at: FieldPath, old: Sequence[Struct], new: Sequence[Struct]) -> Iterator[Difference]:
    """Align lists of different lengths. A removed row is named by its old position, and any other by its new one."""
    matcher = SequenceMatcher(None, list(map(repr, old)), list(map(repr, new)))
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        for offset, (before, after) in enumerate(zip_longest(old[old_start:old_end], new[new_start:new_end])):
            yield from _compare((*at, (old_start if after is None else new_start) + offset), before, after)


def _same(old: Any, new: Any) -> bool:
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_same(old[key], new[key]) for key in old)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new))
    return type(old) is type(new) and bool(old == new)


def _are_rows(value: object) -> bool:
    return isinstance(value, tuple) and all(isinstance(entry, Struct) for entry in value)


def _plain(value: Any) -> Any:
    if isinstance(value, Struct):
        written = zip(defaults_of(type(value)).items(), astuple(value), strict=True)
        return {name: _plain(own) for (name, default), own in written if own != default}
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, tuple | list):
        return [_plain(entry) for entry in value]
    if isinstance(value, datetime):
        return value.isoformat()
    return iso_duration(value) if isinstance(value, timedelta) else value


@cache
def defaults_of(struct: type[Struct]) -> dict[str, Any]:
    """The default of each field, by its name in a pack."""
    return {
        field.encode_name: field.default if field.default_factory is NODEFAULT else field.default_factory()
        for field in fields(struct)
    }


def iso_duration(span: timedelta) -> str:
    """A duration as a pack spells it."""
    minutes, seconds = divmod(span.seconds, 60)
    fraction = f"{seconds}.{span.microseconds:06}".rstrip("0") if span.microseconds else seconds
    parts = zip((*divmod(minutes, 60), fraction), "HMS", strict=True)
    clock = "".join(f"{amount}{unit}" for amount, unit in parts if amount)
    return "P" + (f"{span.days}D" if span.days or not clock else "") + (f"T{clock}" if clock else "")


def _brief(value: Any) -> str:
    text = _inline(value)
    return text if len(text) <= _MAX_VALUE_CHARS else text[:_MAX_VALUE_CHARS] + "..."


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{format_path((key,))}: {_inline(entry)}" for key, entry in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_inline, value)) + "]"
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else repr(value)
