"""Sends players' changes to their open streams.

A process reads the feed once for all its streams, and only while it has one. A stream that is behind reads its
player's journal instead. An idle stream has no task or timer of its own.

A restore or a failover may lose entries and use their seqs again. An open stream then ends, and the mark in the
reader's last event id shows whether it needs a reset when it resumes.
"""

import asyncio
from collections.abc import Sequence
from itertools import count
from typing import Any, Protocol

from msgspec import Struct

from questledger.domain.players.ids import player_id_of, player_key, public_key
from questledger.domain.players.journal import ERASE
from questledger.domain.ports.audit import HashLookup
from questledger.domain.ports.commit import HashedEntry
from questledger.domain.ports.feed import UNREADABLE, Cursor, FeedEntry, mark_of
from questledger.domain.ports.ledger import PLAYER_UNREADABLE, AuditLog, DatabaseIdentity, JournalStore
from questledger.domain.refusals import INTERNAL_ERROR, OVERLOADED, Refusal, RefusalCode, RefusalKind, Refused
from questledger.domain.services.access.policy import Lifetime, Principal
from questledger.domain.services.access.tokens import PlayerTokens
from questledger.domain.services.delivery.event_ids import EventId
from questledger.domain.services.delivery.heads import HeadWatcher
from questledger.domain.services.delivery.reader import CursorLost, FeedReader
from questledger.domain.services.queries.players import PLAYER_NOT_FOUND
from questledger.domain.services.queries.quest_logs import QuestLogs
from questledger.domain.services.queries.reader import Reader
from questledger.domain.views.paging import DEFAULT_LIMIT, MAX_LIMIT
from questledger.domain.views.stream import PlayerChange, change_view, without_counters

STREAM_REPLACED = RefusalCode("stream_replaced", RefusalKind.CONFLICT)
STREAM_INTERRUPTED = RefusalCode("stream_interrupted", RefusalKind.UNAVAILABLE)

MAX_STREAMS = 10_000
MAX_STREAMS_PER_PLAYER = 16
HEARTBEAT_S = 15
_CHECK_EVERY_S = 1
_RETRY_S = 0.5
# A reader that is further behind than this gets the rest from the journal, so a slow one holds little memory.
_MAX_BUFFERED = 100
# However many streams are catching up, most of the pool stays free for commands.
_JOURNAL_READS_AT_ONCE = 2

_STOPPING = STREAM_INTERRUPTED("The server is stopping. Connect again.").refusal
_HISTORY_LOST = STREAM_INTERRUPTED("The database was restored or replaced. Connect again.").refusal
_REPLACED = STREAM_REPLACED(f"The player opened {MAX_STREAMS_PER_PLAYER} newer streams.").refusal
_ERASED = PLAYER_NOT_FOUND("The player was erased.").refusal
_BUG = INTERNAL_ERROR("The server failed on this stream. Its log has the cause.").refusal


class Reset(Struct, frozen=True):
    """The changes up to `seq` cannot be told, so the reader must read the player's state again."""

    seq: int


class Message(Struct, frozen=True, gc=False):
    """An event after which a reader can resume."""

    id: EventId
    data: PlayerChange | Reset


# A refusal is a stream's last event, and says why it ends.
StreamEvent = Message | Refusal


class Sink(Protocol):
    """Writes events to a stream's reader, and waits while that is slow. No events at all is a heartbeat."""

    async def __call__(self, events: Sequence[StreamEvent], /) -> None: ...


class Stream(Struct, eq=False):
    """One reader. It has been sent every entry up to `sent`, and the player is known to have them up to `head`."""

    key: int
    lifetime: Lifetime
    sent: EventId = EventId(0)
    head: int = 0
    head_hash: bytes = b""
    buffered: tuple[tuple[PlayerChange, bytes], ...] = ()
    needs_reset: bool = False
    ending: Refusal | None = None
    sink: Sink | None = None
    sender: asyncio.Task[None] | None = None


class Streams:
    """A process's open streams. Each gets its player's entries once and in order."""

    def __init__(
        self,
        identity: DatabaseIdentity,
        players: Reader,
        journal: JournalStore,
        hashes: HashLookup,
        feed: FeedReader,
        watcher: HeadWatcher,
        tokens: PlayerTokens,
        quest_logs: QuestLogs,
        log: AuditLog,
        shutdown: asyncio.Future[None],
        limit: int = MAX_STREAMS,
    ) -> None:
        self._secret = identity.secret
        self._players = players
        self._journal = journal
        self._hashes = hashes
        self._feed = feed
        self._watcher = watcher
        self._tokens = tokens
        self._quest_logs = quest_logs
        self._log = log
        self._shutdown = shutdown
        self._limit = limit
        self._by_player: dict[int, tuple[Stream, ...]] = {}
        # Their heads may be past the feed's cursor, where a loss would not show as a lost cursor.
        self._unconfirmed: set[Stream] = set()
        self._count = 0
        self._start: asyncio.Task[Cursor] | None = None
        self._tasks: list[asyncio.Task[Any]] = []
        self._journal_reads = asyncio.Semaphore(_JOURNAL_READS_AT_ONCE)
        shutdown.add_done_callback(lambda _: self._end_all(_STOPPING))

    async def open(self, player_id: str, after: EventId | None, principal: Principal) -> Stream:
        """A stream of the entries after one, or else from now. `attach` a sink to it, and always `close` it."""
        key = player_key(self._secret, player_id := player_id_of(player_id))
        if self._shutdown.done():
            raise Refused(_STOPPING)
        if self._count >= self._limit:
            raise OVERLOADED(f"This process has {self._limit:,} streams open, which is its limit. Try again shortly.")
        stream = Stream(key, principal.lifetime)
        self._by_player[key] = own = (*self._by_player.get(key, ()), stream)
        self._count += 1
        try:
            # The feed's cursor is fixed before the player is read, so no entry falls between the two.
            await asyncio.shield(self._start or self._begin())
            loaded = await self._players.load(key)
            if key in loaded.unreadable:
                raise Refused(PLAYER_UNREADABLE)
            if (head := loaded.heads.get(key)) is None or head.player.player_id != player_id:
                raise PLAYER_NOT_FOUND(f"The player {player_id!r} is not registered.")
        except BaseException:
            self.close(stream)
            raise
        if (seq := head.player.seq) > stream.head:
            stream.head, stream.head_hash = seq, head.hash
        stream.sent = EventId(seq, mark_of(head.hash)) if after is None or after == EventId(seq) else after
        stream.needs_reset = stream.sent.seq > stream.head or (
            stream.sent.seq == stream.head and not stream.sent.matches(stream.head_hash)
        )
        # Only the journal can show that these follow `sent`.
        stream.buffered = ()
        self._unconfirmed.add(stream)
        # The oldest goes, because a connection that a phone has lost looks open for many minutes.
        for oldest in own[:-MAX_STREAMS_PER_PLAYER]:
            self._end(oldest, _REPLACED)
        return stream

    def attach(self, stream: Stream, sink: Sink) -> None:
        """Start sending."""
        stream.sink = sink
        if stream.sent.seq != stream.head or stream.needs_reset or stream.ending:
            self._wake(stream)

    def close(self, stream: Stream) -> None:
        """Forget a stream whose reader has gone."""
        stream.sink = None
        if stream.sender:
            stream.sender.cancel()
        if others := tuple(each for each in self._by_player.pop(stream.key) if each is not stream):
            self._by_player[stream.key] = others
        self._unconfirmed.discard(stream)
        self._count -= 1
        if not self._count:
            self.stop()

    def stop(self) -> None:
        """Stop reading the feed."""
        for task in self._tasks:
            task.cancel()
        self._start, self._tasks = None, []

    def _begin(self) -> asyncio.Task[Cursor]:
        self._start = start = asyncio.create_task(self._feed.end())
        self._tasks = [start, asyncio.create_task(self._follow(start)), asyncio.create_task(self._check_lifetimes())]
        return start

    async def _follow(self, start: asyncio.Task[Cursor]) -> None:
        try:
            cursor = await start
            while True:
                cursor = await self._dispatch_from(cursor)
        except CursorLost:
            self._end_all(_HISTORY_LOST)
        except Refused as refused:
            self._end_all(refused.refusal)
        except Exception as error:
            self._log.exception(error)
            self._end_all(_BUG)
        self.stop()

    async def _dispatch_from(self, cursor: Cursor) -> Cursor:
        """Pass on the next entries, and wait for more. An outage is waited out at the same cursor."""
        try:
            heads, opened = self._watcher.heads, list(self._unconfirmed)
            # Heads that are read now cover every entry that those streams began at.
            batch = await self._feed.read(cursor, MAX_LIMIT, None if opened else heads)
            cursor = batch.cursor
            for found in batch.entries:
                if streams := self._by_player.get(found.player):
                    self._dispatch(found, streams)
            if batch.has_more:
                await asyncio.sleep(0)
            else:
                if opened and all(head.last for head in heads):
                    await self._confirm(opened)
                await self._watcher.wait_for_change(heads, _CHECK_EVERY_S, asyncio.Future())
        except CursorLost:
            raise
        except Refused:
            await asyncio.sleep(_RETRY_S)
        return cursor

    async def _confirm(self, streams: list[Stream]) -> None:
        """End those of these streams whose heads are lost. The feed's cursor is now past the heads of the others."""
        for lost in await self._hashes.discrepancies([(each.key, each.head, each.head_hash) for each in streams]):
            self._end(streams[lost.position], _ERASED if lost.erased else _HISTORY_LOST)
        self._unconfirmed.difference_update(streams)

    def _dispatch(self, found: FeedEntry, streams: tuple[Stream, ...]) -> None:
        change = change_view(found.player, found.entry)
        for stream in streams:
            if change.kind == ERASE:
                self._end(stream, _ERASED)
            elif change.seq == stream.head and found.hash != stream.head_hash:
                self._end(stream, _HISTORY_LOST)
            elif change.seq > stream.head:
                stream.head, stream.head_hash = change.seq, found.hash
                if len(stream.buffered) < _MAX_BUFFERED and change.kind != UNREADABLE:
                    stream.buffered += ((change, found.hash),)
                self._wake(stream)

    async def _check_lifetimes(self) -> None:
        for tick in count():
            await asyncio.sleep(_CHECK_EVERY_S)
            for streams in self._by_player.values():
                for stream in streams:
                    # Heartbeats are spread over the ticks.
                    if self._tokens.refusal_of(stream.lifetime) or (stream.key + tick) % HEARTBEAT_S == 0:
                        self._wake(stream)

    def _end_all(self, refusal: Refusal) -> None:
        for streams in self._by_player.values():
            for stream in streams:
                self._end(stream, refusal)

    def _end(self, stream: Stream, refusal: Refusal) -> None:
        stream.ending = stream.ending or refusal
        self._wake(stream)

    def _wake(self, stream: Stream) -> None:
        if stream.sink and not stream.sender:
            stream.sender = asyncio.create_task(self._send(stream, stream.sink))

    async def _send(self, stream: Stream, sink: Sink) -> None:
        """Send until the stream is up to date or has ended."""
        while True:
            events = [] if stream.ending else await self._next_events(stream)
            if ending := stream.ending or self._tokens.refusal_of(stream.lifetime):
                stream.sink = None
                await sink([ending])
                break
            await sink(events)
            if stream.sent.seq == stream.head and not stream.ending:
                break
        stream.sender = None

    async def _next_events(self, stream: Stream) -> Sequence[Message]:
        if stream.sent.seq == stream.head and not stream.needs_reset:
            return []
        messages = []
        try:
            messages = [] if stream.needs_reset else await self._next_changes(stream)
        except Refused:
            await asyncio.sleep(_RETRY_S)
            return []
        except Exception as error:
            self._log.exception(error, player_key=public_key(stream.key))
        # Without any, the journal does not have the reader's last entry, or a later one is damaged or gone.
        messages = messages or [_message(Reset(stream.head), stream.head_hash)]
        stream.sent, stream.needs_reset = messages[-1].id, False
        return messages

    async def _next_changes(self, stream: Stream) -> list[Message]:
        changes, stream.buffered = [each for each in stream.buffered if each[0].seq > stream.sent.seq], ()
        if len(changes) < (missing := stream.head - stream.sent.seq):
            rows = await self._entries_after(stream.key, stream.sent, min(missing, DEFAULT_LIMIT))
            changes = [(change_view(stream.key, row.entry), row.hash) for row in rows]
        if any(change.counters for change, _ in changes):
            secret = await self._quest_logs.secret_counters()
            changes = [(without_counters(change, secret), hash_) for change, hash_ in changes]
        return [_message(*each) for each in changes]

    async def _entries_after(self, key: int, sent: EventId, limit: int) -> list[HashedEntry]:
        """The entries that directly follow one. None if the journal does not have that one."""
        async with self._journal_reads:
            rows = await self._journal.page(key, sent.seq, limit)
            # Read second, so that a failover between the two reads cannot hide a change of history.
            if sent.mark is not None:
                last = await self._journal.page(key, sent.seq - 1, 1)
                if not (last and sent.matches(last[0].hash)):
                    return []
        return rows if rows and rows[0].entry.seq == sent.seq + 1 else []


def _message(data: PlayerChange | Reset, hash_: bytes) -> Message:
    return Message(EventId(data.seq, mark_of(hash_)), data)
