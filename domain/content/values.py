"""The small values that packs and commands share: ids, quantities and filters."""

from typing import Annotated, NewType

from msgspec import Meta, Struct

# The largest integer that every JSON parser keeps exactly.
MAX_QUANTITY = 2**53 - 1
MAX_STANDING = 10**9
MAX_ID_CHARS = 128
PRINTABLE = r"^[^\x00-\x1f\x7f]*$"
# A pack version's number, and optionally the start of its digest.
VERSION_TAG = r"[1-9][0-9]{0,8}(-[0-9a-f]{8,64})?"

# A content id as `content_id` spells it. The pack loader finds ids by this type.
ContentId = NewType("ContentId", str)
Integer = Annotated[int, Meta(ge=-MAX_QUANTITY, le=MAX_QUANTITY)]
Positive = Annotated[int, Meta(ge=1, le=MAX_QUANTITY)]
Standing = Annotated[int, Meta(ge=-MAX_STANDING, le=MAX_STANDING)]
# Field names, ids and list positions, from the top of a pack down to one value.
FieldPath = tuple[str | int, ...]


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


Amount = Integer | Range
# What a game reports about a player or an event.
Value = str | bool | int | float
# One value, any of a list of values, or a number within bounds.
Filter = str | bool | Integer | tuple[str | bool | Integer, ...] | Bounds


def passes(value: Value | None, wanted: Filter) -> bool:
    """Whether a reported value passes a filter. A missing value passes none, and true is not 1."""
    if isinstance(wanted, Bounds):
        return isinstance(value, (int, float)) and not isinstance(value, bool) and wanted.hold(value)
    if isinstance(wanted, tuple):
        return any(passes(value, choice) for choice in wanted)
    return value == wanted and isinstance(value, bool) == isinstance(wanted, bool)
