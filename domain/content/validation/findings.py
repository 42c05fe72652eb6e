"""What a check of a pack finds, and where."""

from enum import IntEnum, auto

from msgspec import Struct

from questledger.domain.content.values import MAX_ID_CHARS
from questledger.domain.content.values import FieldPath as FieldPath


class WarningKind(IntEnum):
    """The kinds of warning, the most important first. Warnings are sorted and grouped by kind."""

    LOCKED = auto()
    CLAIMED_TWICE = auto()
    MISSPELT_CAP = auto()
    UNDERPAID = auto()
    NEVER_DRAWN = auto()
    PENALTY_GAIN = auto()
    FEEDS_ITSELF = auto()
    INEFFECTIVE_CAP = auto()
    UNKNOWN_PLACEHOLDER = auto()
    SIMILAR_NAME = auto()
    LOST_PLACEHOLDER = auto()
    UNTRANSLATED = auto()
    CENSORED_TIME = auto()
    UNUSED_PROFILE_NAME = auto()
    NO_EFFECT = auto()
    RANK_OUT_OF_REACH = auto()
    NEVER_PAID = auto()
    CALLER_CAP = auto()
    UNUSED_BOARD = auto()
    UNUSED_TABLE = auto()
    UNUSED_PARAMETER = auto()
    UNUSED_EXPERIMENT = auto()
    UNUSED_COUNTER = auto()


class Finding(Struct, frozen=True):
    """An error or a warning. It follows from the value at `path` and those at `basis`."""

    path: FieldPath
    cause: str
    is_error: bool = True
    basis: tuple[FieldPath, ...] = ()
    kind: WarningKind = WarningKind.NO_EFFECT


def escaped(text: str) -> str:
    """The text as it is, or in quotes and with escapes if a terminal would act on some of it."""
    return text if text.isprintable() else repr(text)


def safe_text(text: str) -> str:
    """A designer's text, short and with nothing in it that a terminal would act on."""
    return escaped(text if len(text) <= MAX_ID_CHARS else text[:MAX_ID_CHARS] + "...")


def format_path(path: FieldPath) -> str:
    """Spell a path like `reward_tables.loot.entries[0].weight`."""
    return "".join(f"[{part}]" if isinstance(part, int) else f".{safe_text(part)}" for part in path).removeprefix(".")
