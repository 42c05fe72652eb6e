"""The store of hourly totals."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum
from typing import Protocol

from questledger.domain.players.journal import Entry


class Measure(StrEnum):
    """What is tallied. Its subject is an entry's kind, a contract's status, an item or a refusal's code."""

    ENTRIES = "entries"
    JOINED = "joined"
    ENDED = "ended"
    PAID = "paid"
    TAKEN = "taken"
    REFUSED = "refused"


# Amounts by hour, measure and subject.
HourlyStats = Mapping[tuple[datetime, str, str], int]


class StatsStore(Protocol):
    """Totals by hour, and the position in the feed that they have reached."""

    async def position(self) -> int:
        """That of the last entry which was counted."""

    async def read(self, after: int, through: int, limit: int) -> tuple[list[Entry], int]:
        """The next entries of the feed, and the position reached. What `tallies_of` ignores may be left out."""

    async def add(self, tallies: HourlyStats, step: tuple[int, int] | None = None) -> None:
        """Add amounts. With a step, do so only if the position is its first, and move that to its second."""

    async def totals(self, since: datetime, until: datetime) -> list[tuple[str, str, int]]:
        """The amount of each measure and subject, over the hours from `since` up to `until`."""

    async def hourly(self, measure: Measure, since: datetime, until: datetime) -> dict[datetime, int]:
        """One measure over all its subjects, for each of those hours that has any."""
