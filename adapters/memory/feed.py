"""The memory tables in the order of the feed."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from questledger.adapters.memory.tables import Tables
from questledger.domain.ports.delivery import MAX_READ_BYTES, START, FeedEntry, FeedHeadSnapshot, FeedPosition, place_of


def posted_at(tables: Tables, position: int) -> FeedEntry | None:
    """The entry at a position from 1 to the last, unless it was erased."""
    rows = tables.players[key := tables.feed[position - 1]]
    at = bisect_left(rows.positions, position)
    if rows.positions[at : at + 1] != [position]:
        return None
    hashed = rows.journal[at]
    return FeedEntry(position, key, rows.head.player.player_id or None, hashed.hash, hashed.entry, len(hashed.body))


class MemoryFeedStore:
    """The `FeedStore`. No commit is ever in flight."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    async def sight(self, settled: int) -> FeedHeadSnapshot:
        last = next(self._posted(range(len(self._tables.feed), 0, -1)), None)
        return FeedHeadSnapshot(place_of(last.position, last.hash) if last else START)

    async def read(self, after: FeedPosition, through: int, limit: int) -> list[FeedEntry] | None:
        if after.position > len(self._tables.feed):
            return None
        there = posted_at(self._tables, after.position) if after.position else None
        if there and place_of(there.position, there.hash) != after:
            return None
        page, size = [], 0
        for posted in islice(self._posted(range(after.position + 1, through + 1)), limit):
            page.append(posted)
            if (size := size + posted.size) >= MAX_READ_BYTES:
                break
        return page

    async def first_from(self, position: int) -> FeedEntry | None:
        return next(self._posted(range(max(1, position), len(self._tables.feed) + 1)), None)

    def _posted(self, positions: range) -> Iterator[FeedEntry]:
        return (posted for position in positions if (posted := posted_at(self._tables, position)))
