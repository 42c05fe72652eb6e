"""Reads each player's entries in order, beside a running server, in constant memory."""

import asyncio
from collections.abc import AsyncIterator

from msgspec import Struct

from questledger.domain.players.ids import LAST_KEY
from questledger.domain.players.journal import ERASE, Entry
from questledger.domain.players.player import Player
from questledger.domain.ports.ledger import Codec
from questledger.domain.ports.scan import KeyRange, ScanStore
from questledger.domain.ports.system import MonotonicClock


class JournalPage(Struct, gc=False):
    """Consecutive entries of one player. Their next page follows at once, unless this one `is_last`.

    A last page may be empty. `unreadable` is the seq of an entry that is missing or damaged, which ends the journal.
    """

    key: int
    player_id: str
    entries: list[Entry]
    is_first: bool
    is_last: bool = False
    unreadable: int | None = None
    # The seq of the notice that the journal follows, if the player was erased and then started afresh.
    erased_seq: int = 0

    def start(self) -> Player:
        """The player that the entries of a first page apply to."""
        return Player("" if self.erased_seq else self.player_id, self.key, self.erased_seq)


class JournalScanner:
    """Splits the players into ranges, and reads one range at a time. Erased players are left out."""

    RANGE_PLAYERS = 1000
    RANGE_ENTRIES = 20_000
    ROWS_AT_ONCE = 2000
    # A scanner rests so that it waits for the database at most this share of the time.
    DATABASE_SHARE = 0.25

    def __init__(self, store: ScanStore, codec: Codec, clock: MonotonicClock) -> None:
        self._store = store
        self._codec = codec
        self._clock = clock
        self._rested_at = 0.0

    async def count(self) -> int:
        """How many players there are, to scale a sample by."""
        return await self._store.count()

    async def ranges(self, sample: int | None = None) -> list[KeyRange]:
        """Ranges that cover every player, or the first `sample`. Keys are keyed hashes, so that is a uniform sample."""
        ranges: list[KeyRange] = []
        start = key = -1
        players = entries = 0
        left = LAST_KEY if sample is None else sample
        while left and (rows := await self._store.players(key, LAST_KEY, min(left, self.ROWS_AT_ONCE))):
            left -= len(rows)
            for key, _, seq in rows:
                players, entries = players + 1, entries + seq
                if players == self.RANGE_PLAYERS or entries >= self.RANGE_ENTRIES:
                    ranges.append(KeyRange(start, key, players, entries))
                    start, players, entries = key, 0, 0
        return [*ranges, KeyRange(start, key, players, entries)] if players else ranges

    async def read(self, keys: KeyRange) -> AsyncIterator[JournalPage]:
        """The journals of a range in key order, each up to the entry that was its latest when this was called."""
        rows: list[tuple[int, int, bytes]] = []
        at, decode = 0, self._codec.decode
        for key, player_id, last in await self._store.players(keys.after, keys.through, LAST_KEY):
            page, seq = JournalPage(key, player_id, [], is_first=True), 1
            while seq <= last:
                while at < len(rows) and rows[at][0] < key:
                    at += 1
                if at == len(rows):
                    if page.entries:
                        yield page
                        page = JournalPage(key, player_id, [], is_first=False)
                    rows, at = await self._fetch((key, seq - 1), keys.through), 0
                try:
                    found_key, found_seq, body = rows[at]
                    entry = decode(body)
                except (IndexError, ValueError):
                    page.unreadable = seq
                    break
                if seq == 1 and entry.kind == ERASE and found_key == key and found_seq < last:
                    page.erased_seq, at, seq = found_seq, at + 1, found_seq + 1
                    continue
                if found_seq != seq or found_key != key:
                    # A player who was erased after they were listed has only the notice left.
                    page.unreadable = None if found_key == key and entry.kind == ERASE else seq
                    break
                page.entries.append(entry)
                at, seq = at + 1, seq + 1
            page.is_last = True
            yield page

    async def _fetch(self, after: tuple[int, int], through: int) -> list[tuple[int, int, bytes]]:
        await asyncio.sleep(max(0.0, self._rested_at - self._clock()))
        began = self._clock()
        rows = await self._store.entries(after, through, self.ROWS_AT_ONCE)
        self._rested_at = began + min(1.0, (self._clock() - began) / self.DATABASE_SHARE)
        return rows
