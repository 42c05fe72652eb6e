"""The memory tables in the order of the feed. They are one partition."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from itertools import islice

from questledger.adapters.memory.tables import Tables
from questledger.domain.ports.feed import FeedEntry, Head, Heads, PartitionPage, Place, PlaceStatus, mark_of


class MemoryFeedStore:
    """The `FeedStore`."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables

    async def heads(self) -> Heads:
        return (Head(0, 0, self._last_up_to(len(self._tables.feed))),)

    async def read(self, head: Head, after: Place, limit: int, max_bytes: int) -> PartitionPage | None:
        end = len(self._tables.feed)
        previous = self._last_up_to(min(after.position, end))
        was_erased = previous.position < after.position <= end
        status = PlaceStatus.FOUND if not after.position or previous == after or was_erased else PlaceStatus.LOST
        entries, size = [], 0
        for found in islice(self._entries_at(range(after.position + 1, end + 1)), limit):
            entries.append(found)
            if (size := size + found.size) >= max_bytes:
                break
        return PartitionPage(status, previous, entries)

    async def entries(self, wanted: Collection[tuple[int, int]]) -> dict[tuple[int, int], FeedEntry | None]:
        found: dict[tuple[int, int], FeedEntry | None] = {}
        for player, seq in wanted:
            rows = self._tables.players[player]
            index = rows.index_of(seq)
            found[player, seq] = self._entry(player, index) if 0 <= index < len(rows.journal) else None
        return found

    def _last_up_to(self, position: int) -> Place:
        last = next(self._entries_at(range(position, 0, -1)), None)
        return Place(0, last.position, mark_of(last.hash)) if last else Place(0)

    def _entries_at(self, positions: range) -> Iterator[FeedEntry]:
        """The entries at these positions that have not been erased."""
        for position in positions:
            own = self._tables.players[player := self._tables.feed[position - 1]].positions
            if own[(index := bisect_left(own, position)) : index + 1] == [position]:
                yield self._entry(player, index)

    def _entry(self, player: int, index: int) -> FeedEntry:
        rows = self._tables.players[player]
        hashed, player_id = rows.journal[index], rows.head.player.player_id or None
        return FeedEntry(rows.positions[index], player, player_id, hashed.hash, hashed.entry, len(hashed.body))
