"""Reads all partitions as one stream. The feed, webhooks and the hourly stats each do so from a cursor of their own."""

import asyncio
import heapq
from bisect import bisect_right
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from itertools import chain, repeat, zip_longest
from math import ceil
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.ports.feed import (
    MAX_READ_BYTES,
    START,
    Cursor,
    FeedEntry,
    FeedStore,
    Head,
    Heads,
    PartitionPage,
    Place,
    PlaceStatus,
    mark_of,
)
from questledger.domain.refusals import STORE_UNAVAILABLE, RefusalCode, RefusalKind, Refused

FEED_CURSOR_LOST = RefusalCode("feed_cursor_lost", RefusalKind.CONFLICT)

Result = TypeVar("Result")


class FeedBatch(Struct, frozen=True):
    """Entries, each player's in order, and the cursor after them. `has_more` says that more can be read now.

    `stopped_at` has, by a partition's first key, the entry before which `stop` ended the read.
    """

    entries: list[FeedEntry]
    cursor: Cursor
    has_more: bool
    stopped_at: dict[int, FeedEntry] = {}


class FeedBacklog(Struct, frozen=True):
    """How many entries follow a cursor, and when the oldest of them was recorded."""

    entries: int
    since: datetime | None


class CursorLost(Refused):
    """The database does not have the cursor's entries, as after a restore."""


class _LayoutChanged(Exception):
    """A partition was split after its head was read."""


class FeedReader:
    """Never skips an entry: it refuses a cursor whose positions are not in this database."""

    def __init__(self, store: FeedStore) -> None:
        self._store = store

    async def end(self) -> Cursor:
        """The cursor that has every finished commit before it, and every later one after."""
        heads = await self._store.heads()
        if len(cursor := tuple(head.last for head in heads if head.last)) < len(heads):
            raise STORE_UNAVAILABLE("A partition cannot be reached, so the end of the feed is unknown.", sent=False)
        return cursor

    async def read(
        self,
        cursor: Cursor,
        limit: int,
        heads: Heads | None = None,
        keep: Callable[[FeedEntry], bool] | None = None,
        scan: int = 0,
        stop: Callable[[FeedEntry], bool] | None = None,
    ) -> FeedBatch:
        """Up to `limit` entries, shared fairly among the partitions that can be reached. `heads` may be out of date.

        With `keep`, only the entries that it accepts are returned, out of at most `scan`. With `stop`, each
        partition is read only up to the first entry that it accepts.
        """
        while True:
            if heads is None or _has_unknown_partition(cursor, heads):
                heads = await self._store.heads()
            try:
                cursor = await self._follow_splits(cursor, heads)
                pending = _pending(cursor, heads)
                pages = await self._read_pages(pending, max(limit, scan))
            except _LayoutChanged:
                heads = None
            else:
                stopped_at = _cut(pages, stop) if stop else {}
                return replace(_merge(cursor, pending, pages, limit, keep), stopped_at=stopped_at)

    async def backlog(self, cursor: Cursor) -> FeedBacklog:
        """What follows a cursor. The count is an estimate for entries that are older than the last split."""
        heads = await self._store.heads()
        try:
            batch = await self.read(cursor, len(heads), heads)
        except CursorLost:
            return await self.backlog(START)
        count = len(batch.entries)
        for place, head in _pending(batch.cursor, heads):
            last = head.last.position if head.last else 0
            count += max(0, last - max(place.position, head.start_position))
            count += ceil(max(0, min(last, head.start_position) - place.position) / len(heads))
        return FeedBacklog(count, min((each.entry.recorded_at for each in batch.entries), default=None))

    async def latest(self, count: int) -> list[FeedEntry]:
        """About `count` of the last entries, each partition's in order."""
        heads = await self._store.heads()
        share, reads = ceil(count / len(heads)), []
        for head in heads:
            if head.last:
                # Before a split, a partition has about one position in `len(heads)`.
                since_split = max(0, head.last.position - head.start_position)
                span = share + max(0, share - since_split) * (len(heads) - 1)
                after = Place(head.first_key, max(0, head.last.position - span))
                reads.append(self._store.read(head, after, span, MAX_READ_BYTES))
        return [entry for page in await _reachable(reads) if page for entry in page.entries]

    async def _follow_splits(self, cursor: Cursor, heads: Heads) -> Cursor:
        """Replace the place in each partition that has been split by a place in each of its children."""
        if _has_unknown_partition(cursor, heads):
            is_sure = all(head.last and not head.is_standby for head in heads)
            raise _refusal(PlaceStatus.LOST if is_sure else PlaceStatus.AHEAD)
        if len(cursor) == len(heads):
            return cursor
        first_keys = sorted(place.first_key for place in cursor)
        places = []
        for place in cursor:
            own = [
                head for head in heads if first_keys[bisect_right(first_keys, head.first_key) - 1] == place.first_key
            ]
            places += await self._places_in(own, place) if len(own) > 1 else [place]
        return tuple(places)

    async def _places_in(self, children: Sequence[Head], place: Place) -> list[Place]:
        if not place.position:
            return [Place(child.first_key) for child in children]
        if not all(child.last for child in children):
            # Only the child that has the place's entry can confirm it.
            return [place]
        pages = await asyncio.gather(*(self._read_page(child, place, 0, 0) for child in children))
        if PlaceStatus.FOUND not in (statuses := {page.status for page in pages}):
            raise _refusal(PlaceStatus.AHEAD if PlaceStatus.AHEAD in statuses else PlaceStatus.LOST)
        return [page.previous for page in pages]

    async def _read_pages(self, pending: Sequence[tuple[Place, Head]], limit: int) -> dict[int, list[FeedEntry] | None]:
        """The next entries of the first partitions, by first key. None for one that could not be reached."""
        # A partition's unused share of the limit goes to the others.
        chosen = sorted(pending[:limit], key=lambda each: _distance(*each))
        reads = []
        for index, (place, head) in enumerate(chosen):
            others = len(chosen) - index - 1
            share = min(max(1, _distance(place, head)), limit // (others + 1)) if others else limit
            limit -= share
            reads.append(self._read_page(head, place, share, ceil(MAX_READ_BYTES / len(chosen))))
        pages = await _reachable(reads)
        for page in pages:
            if page and page.status is not PlaceStatus.FOUND:
                raise _refusal(page.status)
        return {place.first_key: page.entries if page else None for (place, _), page in zip(chosen, pages, strict=True)}

    async def _read_page(self, head: Head, after: Place, limit: int, max_bytes: int) -> PartitionPage:
        if (page := await self._store.read(head, after, limit, max_bytes)) is None:
            raise _LayoutChanged
        return page


def has_more_than(count: int, cursor: Cursor, heads: Heads) -> bool:
    """Whether the heads are more than this many positions past the cursor."""
    return sum(_distance(place, head) for place, head in _pending(cursor, heads)) > count


def _has_unknown_partition(cursor: Cursor, heads: Heads) -> bool:
    return not {place.first_key for place in cursor} <= {head.first_key for head in heads}


def _pending(cursor: Cursor, heads: Heads) -> list[tuple[Place, Head]]:
    """The places that are not at their partition's head, unless the partition is unreachable or has been split."""
    first_keys = {place.first_key for place in cursor}
    whole = {
        head.first_key: head
        for head, following in zip(heads, [*heads[1:], None], strict=True)
        if head.last and (following is None or following.first_key in first_keys)
    }
    return [(place, head) for place in cursor if (head := whole.get(place.first_key)) and place != head.last]


def _distance(place: Place, head: Head) -> int:
    return head.last.position - place.position if head.last else 0


def _cut(pages: dict[int, list[FeedEntry] | None], stop: Callable[[FeedEntry], bool]) -> dict[int, FeedEntry]:
    """End each page before the first entry that `stop` accepts, and return those entries."""
    stopped_at = {}
    for first_key, page in pages.items():
        if page and (index := next((at for at, each in enumerate(page) if stop(each)), None)) is not None:
            stopped_at[first_key], pages[first_key] = page[index], page[:index]
    return stopped_at


def _merge(
    cursor: Cursor,
    pending: Sequence[tuple[Place, Head]],
    pages: dict[int, list[FeedEntry] | None],
    limit: int,
    keep: Callable[[FeedEntry], bool] | None,
) -> FeedBatch:
    """Take entries from each page in turn, order them by time, and put the places that advanced last."""
    read = {place.first_key: page for place, _ in pending if (page := pages.get(place.first_key))}
    kept, last_read = {key: list[FeedEntry]() for key in read}, dict[int, FeedEntry]()
    in_turn = chain.from_iterable(zip_longest(*(zip(repeat(key), page) for key, page in read.items())))
    for first_key, entry in filter(None, in_turn):
        if keep is None or keep(entry):
            if not limit:
                break
            kept[first_key].append(entry)
            limit -= 1
        last_read[first_key] = entry
    entries = list(heapq.merge(*kept.values(), key=lambda each: each.entry.recorded_at))
    advanced = {key: Place(key, entry.position, mark_of(entry.hash)) for key, entry in last_read.items()}
    has_more = any(
        _distance(advanced.get(place.first_key, place), head) > 0
        for place, head in pending
        if place.first_key not in pages or pages[place.first_key]
    )
    return FeedBatch(
        entries, (*(place for place in cursor if place.first_key not in advanced), *advanced.values()), has_more
    )


async def _reachable(reads: Sequence[Awaitable[Result]]) -> list[Result | None]:
    """Each read's result, or None if it was refused. If all were, so is this."""
    # A lone read needs no task, and so no event loop.
    if len(reads) <= 1:
        return [await read for read in reads]
    results = await asyncio.gather(*reads, return_exceptions=True)
    errors = [each for each in results if isinstance(each, BaseException)]
    for error in errors:
        if not isinstance(error, Refused) or len(errors) == len(results):
            raise error
    return [None if isinstance(each, BaseException) else each for each in results]


def _refusal(status: PlaceStatus) -> Refused:
    if status is PlaceStatus.AHEAD:
        return STORE_UNAVAILABLE(
            "The cursor is ahead of this database server, such as a standby that is catching up. "
            "Try again with the same cursor.",
            sent=False,
        )
    lost = FEED_CURSOR_LOST(
        "The cursor's entry is not in this database: it was restored from an earlier backup, or is another "
        "database. Read again without a cursor, and skip the entries that you already have."
    )
    return CursorLost(lost.refusal)
