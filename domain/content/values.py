"""The small values that packs and commands share: ids, quantities and filters."""

from datetime import datetime
from functools import lru_cache
from typing import Annotated, NewType, TypeVar

from msgspec import Meta, Struct, field

# The largest integer that every JSON parser keeps exactly.
MAX_QUANTITY = 2**53 - 1
MAX_STANDING = 10**9
MAX_ID_CHARS = 128
MAX_FORMULA_CHARS = 2000
PRINTABLE = r"^[^\x00-\x1f\x7f]*$"
# A pack version's number, and optionally the start of its digest.
VERSION_TAG = r"[1-9][0-9]{0,8}(-[0-9a-f]{8,64})?"

T = TypeVar("T")
# A content id as `content_id` spells it. The pack loader finds ids by this type.
ContentId = NewType("ContentId", str)
Integer = Annotated[int, Meta(ge=-MAX_QUANTITY, le=MAX_QUANTITY)]
Positive = Annotated[int, Meta(ge=1, le=MAX_QUANTITY)]
Count = Annotated[int, Meta(ge=0, le=MAX_QUANTITY)]
Standing = Annotated[int, Meta(ge=-MAX_STANDING, le=MAX_STANDING)]
# Field names, ids and list positions, from the top of a pack down to one value.
FieldPath = tuple[str | int, ...]


@lru_cache(maxsize=1024)
def content_id(text: str) -> ContentId:
    """Spell a content id as it is stored: trimmed, in lower case."""
    return text.strip().lower()  # type: ignore[return-value]


class Content(Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """A part of a pack."""


class Range(Content, frozen=True):
    """Any integer from `min` to `max`, each as likely."""

    min: Integer
    max: Integer


class Bounds(Content, frozen=True):
    """Holds for a number from `min` to `max`. Either end may be left open."""

    min: Integer | None = None
    max: Integer | None = None

    def hold(self, number: float) -> bool:
        """Whether the number lies within the bounds."""
        return (self.min is None or number >= self.min) and (self.max is None or number <= self.max)


class Variable(Content, frozen=True):
    """Any integer from `min` to `max`, each as likely, or what a `formula` makes of the template's parameters."""

    min: Integer | None = None
    max: Integer | None = None
    formula: Annotated[str, Meta(max_length=MAX_FORMULA_CHARS)] | None = None

    def __post_init__(self) -> None:
        if (self.min is None, self.max is None) != (self.formula is not None,) * 2:
            raise ValueError("needs `min` and `max`, or else `formula`")


class Match(Bounds, frozen=True):
    """Passed by a number from `min` to `max`, by the value of a `parameter`, and by what does `not` pass a filter."""

    not_: "Filter | None" = field(name="not", default=None)
    parameter: ContentId | None = None


Amount = Integer | Variable
# What a game reports about a player or an event.
Value = str | bool | int | float
# One value, any of a list of values, or a `Match`.
Filter = str | bool | Integer | tuple[str | bool | Integer, ...] | Match
# A whole number from a range, or one of a list.
Parameter = (
    Range | Annotated[tuple[Annotated[str, Meta(max_length=255)] | Integer, ...], Meta(min_length=1, max_length=1000)]
)
# A cron expression or a list of times, in the pack's time zone.
Resets = str | Annotated[tuple[datetime, ...], Meta(min_length=1, max_length=1000)]


def passes(value: Value | list[Value] | None, wanted: Filter) -> bool:
    """Whether a reported value passes a filter. A list does if any of its values does.

    A missing value passes none, and true is not 1. A filter's `parameter` must have been replaced by its value.
    """
    if type(wanted) is Match:
        if value is None or (wanted.not_ is not None and passes(value, wanted.not_)):
            return False
        if wanted.not_ is not None and wanted.min is None and wanted.max is None:
            return True
        for each in value if isinstance(value, list) else (value,):
            if isinstance(each, (int, float)) and not isinstance(each, bool) and wanted.hold(each):
                return True
        return False
    if isinstance(value, list):
        return any(passes(each, wanted) for each in value)
    if isinstance(wanted, tuple):
        return value in wanted and (isinstance(value, str) or any(passes(value, choice) for choice in wanted))
    return value == wanted and isinstance(value, bool) == isinstance(wanted, bool)


def as_tuple(written: T | tuple[T, ...]) -> tuple[T, ...]:
    """A field that takes one value or a list of them, as a list."""
    return written if isinstance(written, tuple) else (written,)
