"""Every player's journal as one stream, for a reader that keeps its own cursor."""

import asyncio
from typing import Literal

from msgspec import Struct

from questledger.domain.players.changes import BalancesChanged
from questledger.domain.ports.feed import START, UNREADABLE, Cursor, FeedEntry, Heads
from questledger.domain.refusals import INVALID_REQUEST
from questledger.domain.services.delivery.cursors import format_cursor, parse_cursor
from questledger.domain.services.delivery.heads import HeadWatcher
from questledger.domain.services.delivery.reader import FeedReader, has_more_than
from questledger.domain.views.journal import JournalEntry
from questledger.domain.views.paging import DEFAULT_LIMIT, MAX_LIMIT, check_limit

MAX_WAIT_S = 60
# How long a request goes on reading entries that its filter leaves out.
_SCAN_S = 1.0

Start = Literal["beginning", "now"]


class FeedPage(Struct, frozen=True):
    """Entries, each player's in order. Poll again with `next_cursor`; `has_more` says that more are ready."""

    items: list[JournalEntry]
    next_cursor: str
    has_more: bool


class _Query(Struct, frozen=True):
    cursor: Cursor
    heads: Heads
    limit: int
    deliveries_only: bool
    inputs: bool


def may_have_deliveries(found: FeedEntry) -> bool:
    """Whether an entry moves external items, or cannot be read and so might."""
    entry = found.entry
    return entry.kind == UNREADABLE or any(
        isinstance(change, BalancesChanged) and change.external_items for change in entry.changes
    )


class Feed:
    """Serves pages and long polls."""

    def __init__(self, reader: FeedReader, watcher: HeadWatcher) -> None:
        self._reader = reader
        self._watcher = watcher
        self._reads: dict[_Query, asyncio.Task[tuple[FeedPage, Cursor]]] = {}

    async def read(
        self,
        cursor: str | None = None,
        limit: int = DEFAULT_LIMIT,
        wait_s: float = 0,
        start: Start = "beginning",
        deliveries_only: bool = False,
        inputs: bool = False,
        shutdown: asyncio.Future[None] | None = None,
    ) -> FeedPage:
        """The entries after a cursor, or else from `start`. Waits for one, until `shutdown` is done at the latest."""
        if not 0 <= wait_s <= MAX_WAIT_S:
            raise INVALID_REQUEST(f"The wait must be from 0 to {MAX_WAIT_S} seconds.")
        check_limit(limit)
        watcher, shutdown = self._watcher, shutdown or asyncio.Future()
        clock = asyncio.get_running_loop().time
        began = clock()
        after = START if cursor is None else parse_cursor(cursor)
        if cursor is None and start == "now":
            after = await self._reader.end()
        if not (watcher.is_recent() and has_more_than(limit, after, watcher.heads)):
            await watcher.refresh()
        while True:
            heads = watcher.heads
            page, after = await self._shared_read(_Query(after, heads, limit, deliveries_only, inputs))
            left_s = began + (max(wait_s, _SCAN_S) if page.has_more else wait_s) - clock()
            if not page.items and not page.has_more and left_s > 0:
                await watcher.wait_for_change(heads, left_s, shutdown)
            if page.items or left_s <= 0 or shutdown.done():
                return page

    async def _shared_read(self, query: _Query) -> tuple[FeedPage, Cursor]:
        # Long polls wake together, and most of them at the same cursor.
        if (read := self._reads.get(query)) is None:
            read = self._reads[query] = asyncio.create_task(self._read(query))
            read.add_done_callback(lambda _: self._reads.pop(query))
        return await asyncio.shield(read)

    async def _read(self, query: _Query) -> tuple[FeedPage, Cursor]:
        keep, scan = (may_have_deliveries, MAX_LIMIT) if query.deliveries_only else (None, 0)
        batch = await self._reader.read(query.cursor, query.limit, query.heads, keep, scan)
        items = [entry.view(query.inputs) for entry in batch.entries]
        return FeedPage(items, format_cursor(batch.cursor), batch.has_more), batch.cursor
