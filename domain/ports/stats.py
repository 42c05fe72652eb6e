"""The store of hourly totals."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from questledger.domain.ports.feed import Cursor


class Measure(StrEnum):
    """What is counted. Its subject is an entry's kind, a contract's status, an item or a refusal's code."""

    ENTRIES = "entries"
    JOINED = "joined"
    # Contracts that a claim or an automatic board issued.
    SELF_ISSUED = "self_issued"
    ENDED = "ended"
    PAID = "paid"
    TAKEN = "taken"
    RETURNED = "returned"
    REFUSED = "refused"


# Amounts by hour, measure and subject.
HourlyStats = Mapping[tuple[datetime, str, str], int]


class StatsStore(Protocol):
    """Totals by hour, and the cursor in the feed that they have reached."""

    async def cursor(self) -> Cursor:
        """The entries up to here have been counted."""

    async def add(self, stats: HourlyStats, step: tuple[Cursor, Cursor] | None = None) -> None:
        """Add amounts. With a step, do so only if the cursor is its first, and move that to its second."""

    async def reset(self, cursor: Cursor) -> None:
        """If the cursor is still this one, drop what was counted from the feed, and go back to its start."""

    async def totals(self, since: datetime, until: datetime) -> list[tuple[str, str, int]]:
        """The amount of each measure and subject, over the hours from `since` up to `until`."""

    async def hourly(self, measure: Measure, since: datetime, until: datetime) -> dict[datetime, int]:
        """One measure over all its subjects, for each of those hours that has any."""
