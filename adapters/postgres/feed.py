"""The journal in the order of its positions."""

import asyncio

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.serializers import JOURNAL
from questledger.domain.ports.delivery import MAX_READ_BYTES, START, FeedEntry, FeedHeadSnapshot, FeedPosition, place_of

_SQL = load_statements("feed")
# However many readers there are, most of the pool stays free for commands.
_READS_AT_ONCE = 3


def posted_of(position: int, player: int, player_id: str | None, hash_: bytes, body: bytes) -> FeedEntry:
    """The entry in a row."""
    return FeedEntry(position, player, player_id, hash_, JOURNAL.decode(body), len(body))


class PostgresFeedStore:
    """The `FeedStore`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reads = asyncio.Semaphore(_READS_AT_ONCE)

    async def sight(self, settled: int) -> FeedHeadSnapshot:
        ((head, mark, in_flight),) = await self._database.fetch(_SQL["sight"], (settled,))
        return FeedHeadSnapshot(place_of(head, mark), frozenset(in_flight or ())) if head else FeedHeadSnapshot(START)

    async def read(self, after: FeedPosition, through: int, limit: int) -> list[FeedEntry] | None:
        limit = max(0, min(limit, through - after.position))
        bounds = {"through": through, "limit": limit, "bytes": MAX_READ_BYTES}
        # A forged mark may be too large for a real one's width.
        mark = after.mark.to_bytes(8).removeprefix(b"\0")
        async with self._reads:
            rows = await self._database.fetch_unprepared(_SQL["read"], {"after": after.position, "mark": mark} | bounds)
        return [posted_of(*row) for row in rows[1:]] if rows and rows[0][0] == 0 else None

    async def first_from(self, position: int) -> FeedEntry | None:
        rows = await self._database.fetch_unprepared(_SQL["first_from"], (position,))
        return posted_of(*rows[0]) if rows else None
