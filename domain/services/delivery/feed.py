"""Every player's journal as one stream, for a reader that keeps its own cursor."""

import asyncio
from datetime import datetime
from typing import Literal

from msgspec import Struct

from questledger.domain.players.changes import BalancesChanged
from questledger.domain.players.journal import Entry
from questledger.domain.ports.delivery import FeedPosition, FeedStore, place_of
from questledger.domain.refusals import INVALID_REQUEST, RefusalCode, RefusalKind
from questledger.domain.services.delivery.watermark import FeedWatermark
from questledger.domain.views.journal import JournalEntry
from questledger.domain.views.paging import DEFAULT_LIMIT, MAX_LIMIT, Paging

FEED_CURSOR_LOST = RefusalCode("feed_cursor_lost", RefusalKind.CONFLICT)

MAX_WAIT_S = 60
_CATCH_UP_S = 0.5
_SCAN_S = 1.0

Start = Literal["beginning", "now"]


class FeedPage(Struct, frozen=True):
    """Entries, each player's in order. Poll again with `next_cursor`; `has_more` says that more are ready."""

    items: list[JournalEntry]
    next_cursor: str
    has_more: bool


class FeedHead(Struct, frozen=True):
    """The latest entry's position and time. An empty feed is at 0."""

    position: int
    recorded_at: datetime | None


class _Stretch(Struct, frozen=True):
    items: list[JournalEntry]
    end: FeedPosition
    has_more: bool


def has_deliveries(entry: Entry) -> bool:
    """Whether an entry moves external items."""
    return any(isinstance(change, BalancesChanged) and change.external_items for change in entry.changes)


class Feed:
    """Never passes an entry by: it reads only up to the horizon, and only from a place that this database has."""

    def __init__(self, store: FeedStore, watermark: FeedWatermark) -> None:
        self._store = store
        self._watermark = watermark
        self._reads: dict[tuple[FeedPosition, int, int, bool], asyncio.Task[_Stretch]] = {}

    async def read(
        self,
        cursor: str | None = None,
        limit: int = DEFAULT_LIMIT,
        wait_s: float = 0,
        start: Start = "beginning",
        deliveries_only: bool = False,
        hang_up: asyncio.Future[None] | None = None,
    ) -> FeedPage:
        """The entries after a cursor, or else from `start`. Waits for one, until `hang_up` is done at the latest."""
        if not 0 <= wait_s <= MAX_WAIT_S:
            raise INVALID_REQUEST(f"The wait must be from 0 to {MAX_WAIT_S} seconds.")
        paging = Paging(("feed",), cursor, limit, start=(0, 0))
        watermark, place, hang_up = self._watermark, FeedPosition(*paging.after), hang_up or asyncio.Future()
        clock = asyncio.get_running_loop().time
        began = clock()
        if cursor is None and start == "now":
            place = await watermark.now()
        elif not watermark.is_recent() or watermark.place.position <= place.position + limit:
            await watermark.catch_up(_CATCH_UP_S)
        while True:
            through = watermark.place.position
            stretch = await self._shared_read(place, through, limit, deliveries_only)
            place = stretch.end
            left_s = began + (max(wait_s, _SCAN_S) if stretch.has_more else wait_s) - clock()
            if not stretch.items and not stretch.has_more and left_s > 0:
                await watermark.pass_by(through, left_s, hang_up)
            if stretch.items or left_s <= 0 or hang_up.done():
                return FeedPage(stretch.items, paging.cursor_after((place.position, place.mark)), stretch.has_more)

    async def head(self) -> FeedHead:
        """Where the feed ends."""
        position = (await self._store.sight(self._watermark.place.position)).head.position
        last = await self._store.first_from(position)
        return FeedHead(position, last.entry.recorded_at if last else None)

    async def _shared_read(self, after: FeedPosition, through: int, limit: int, deliveries_only: bool) -> _Stretch:
        # Long polls wake together, and most of them at the same place.
        key = (after, through, limit, deliveries_only)
        if (read := self._reads.get(key)) is None:
            read = self._reads[key] = asyncio.create_task(self._read(*key))
            read.add_done_callback(lambda _: self._reads.pop(key))
        return await asyncio.shield(read)

    async def _read(self, after: FeedPosition, through: int, limit: int, deliveries_only: bool) -> _Stretch:
        rows = await self._store.read(after, through, MAX_LIMIT if deliveries_only else limit)
        if rows is None:
            raise FEED_CURSOR_LOST(
                "The cursor's entry is not in this database: it was restored from an earlier backup, or is another "
                "database. Read again without a cursor, and skip the entries that you already have."
            )
        if not rows:
            return _Stretch([], after, has_more=False)
        wanted = [row for row in rows if has_deliveries(row.entry)] if deliveries_only else rows
        last = wanted[limit - 1] if len(wanted) > limit else rows[-1]
        items = [row.view() for row in wanted[:limit]]
        return _Stretch(items, place_of(last.position, last.hash), last.position < through)
