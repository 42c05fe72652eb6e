"""Outcome contexts: for one scope at one version, a value per outcome and simulated world."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from enum import StrEnum
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from questledger.domain.content.values import MAX_ID_CHARS
from questledger.domain.refusals import INVALID_IDS, RefusalCode, RefusalKind, Refused

CONTEXT_NOT_FOUND = RefusalCode("context_not_found", RefusalKind.MISSING)
READ_TOO_LARGE = RefusalCode("read_too_large", RefusalKind.TOO_LARGE)

MAX_VERSION = 2**31 - 1
MAX_READ_SCOPES = 1000

# One value per world, in the narrowest type that holds them all. NaN is a missing value.
Column = NDArray[Any]

_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class ScopeType(StrEnum):
    """A season, or a game within one."""

    SEASON = "season"
    GAME = "game"


class Manifest(Struct, frozen=True, kw_only=True):
    """One published version of one scope. A season's `season_id` is its own id."""

    context_id: str
    scope_id: str
    scope_type: ScopeType
    season_id: str
    context_version: int
    world_set: str
    worlds: int
    outcome_count: int
    size_bytes: int
    published_at: datetime


class OutcomeContext(Struct, frozen=True, eq=False):
    """The read-only columns that a read asked for, and the ids of all that are stored."""

    manifest: Manifest
    stored_ids: Mapping[str, None]
    columns: Mapping[str, Column]

    @property
    def outcome_ids(self) -> tuple[str, ...]:
        """The ids of the columns at hand: the projection, not all that is stored."""
        return tuple(self.columns)

    def projection(self, outcome_ids: Iterable[str] | None) -> list[str]:
        """Those of the ids that are stored, in their order. With None, all that are stored."""
        if outcome_ids is None:
            return list(self.stored_ids)
        return [outcome_id for outcome_id in outcome_ids if outcome_id in self.stored_ids]

    def values(self, outcome_id: str) -> Column:
        """A column as 64-bit numbers, for arithmetic that would wrap in its stored type."""
        return widened(self.columns[outcome_id])


def widened(column: Column) -> Column:
    """The same values as 64-bit integers or floats."""
    return column.astype(np.float64 if column.dtype.kind == "f" else np.int64, copy=False)


def checked_id(text: str, kind: str) -> str:
    """An outcome or scope id as it is stored: trimmed, with its letter case kept."""
    trimmed = text.strip()
    if not 0 < len(trimmed) <= MAX_ID_CHARS or _UNPRINTABLE.search(trimmed):
        raise INVALID_IDS(f"The {kind} id {trimmed[:40]!r} must be 1 to {MAX_ID_CHARS} printable characters.")
    return trimmed


def scope_key(text: str) -> str:
    """A scope id as it is stored. It must fit in a URL's path."""
    scope_id = checked_id(text, "scope")
    if "/" in scope_id or scope_id in (".", ".."):
        raise INVALID_IDS(f"The scope id {scope_id!r} must not hold a slash, or be only dots.")
    return scope_id


def absent(scope_id: str, context_version: int | None) -> Refused:
    """The refusal for a scope or version that is not stored."""
    what = "has not been imported" if context_version is None else f"has no version {context_version}"
    return CONTEXT_NOT_FOUND(f"The scope {scope_id!r} {what}.", scope_id=scope_id)
