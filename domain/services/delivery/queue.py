"""A claimed webhook's queue: fills it from the feed, records results, and loads the entries of due messages."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime, timedelta

from msgspec import Struct

from questledger.domain.players.ids import public_key
from questledger.domain.players.journal import ERASE
from questledger.domain.ports.delivery import MESSAGES_AT_ONCE, AckAndFetch, Failure, Lease, Message, WebhookStore
from questledger.domain.ports.feed import START, UNREADABLE, FeedEntry, FeedStore, Heads, mark_of
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.system import Clock
from questledger.domain.refusals import Refused
from questledger.domain.services.delivery.feed import may_have_deliveries
from questledger.domain.services.delivery.reader import CursorLost, FeedBatch, FeedReader

_UNREACHABLE_WAIT = timedelta(seconds=1)
_RECORD_SUCCESS_EVERY = timedelta(seconds=1)
_UNREADABLE = "The entry's stored bytes cannot be decoded."

PlayerMessages = list[tuple[Message, FeedEntry]]


class Fetched(Struct, frozen=True):
    """Messages to send, by player, and the players who have just been erased.

    `count` includes messages that turned out to need no sending. `has_more` says that the feed may have more to queue.
    """

    by_player: dict[int, PlayerMessages]
    erased: list[int]
    count: int
    has_more: bool


class WebhookQueue:
    """Results collect in `done`, `failures` and `succeeded_at` until a `sync` stores them."""

    def __init__(
        self,
        lease: Lease,
        holder: str,
        store: WebhookStore,
        entries: FeedStore,
        reader: FeedReader,
        clock: Clock,
        log: AuditLog,
    ) -> None:
        self.webhook, self.revision = lease.webhook, lease.revision
        self.succeeded_at: datetime | None = None
        self._next_record_at = clock()
        self.done: list[tuple[int, int]] = []
        self.failures: list[Failure] = []
        self._postponed: list[int] = []
        self._cursor, self._first_cursor, self._last_position = lease.cursor, lease.first_cursor, lease.last_position
        self._holder = holder
        self._store = store
        self._entries = entries
        self._reader = reader
        self._clock = clock
        self._log = log

    async def sync(
        self, lease_s: float, heads: Heads | None, wants_more: bool, busy: Collection[int], disable: bool
    ) -> Fetched | None:
        """Store the results, queue more if there are `heads`, and fetch if asked. None once the lease has ended.

        The results of every player who is not `busy` must be complete.
        """
        batch, is_rewound = await self._read(heads) if heads else (FeedBatch([], self._cursor, True), False)
        erased = [each.player for each in batch.entries if each.entry.kind == ERASE]
        fresh = [each for each in batch.entries if self._is_wanted(each)]
        now = self._clock()
        # While messages flow, once a second is enough.
        if self.succeeded_at and not (self.done and lease_s and now < self._next_record_at):
            at, self.succeeded_at, self._next_record_at = self.succeeded_at, None, now + _RECORD_SUCCESS_EVERY
            await self._store.record_success(self.webhook.id, at)
        request = AckAndFetch(
            now,
            lease_s,
            self._cursor,
            batch.cursor,
            disable,
            self.done,
            self.failures,
            self._postponed,
            now + _UNREACHABLE_WAIT,
            erased,
            [self._number(each) for each in fresh],
            wants_more,
            list(busy),
        )
        self.done, self.failures, self._postponed = [], [], []
        if (due := await self._store.ack_and_fetch(self.webhook.id, self._holder, request)) is None:
            return None
        self._cursor = batch.cursor
        if is_rewound:
            detail = "the journal no longer has the webhook's cursor position, so earlier entries are sent again"
            self._log.event("webhook_rewound", webhook_id=self.webhook.id, detail=detail)
        for each in request.failures:
            if each.retry_at is None:
                facts = {"player_key": public_key(each.player), "position": each.position, "error": each.error}
                self._log.event("webhook_message_dead", webhook_id=self.webhook.id, **facts)
        return Fetched(await self._load(due, fresh), erased, len(due), batch.has_more)

    async def _read(self, heads: Heads) -> tuple[FeedBatch, bool]:
        """The next entries, and whether the cursor had to go back instead."""
        try:
            return await self._reader.read(self._cursor, MESSAGES_AT_ONCE, heads), False
        except CursorLost:
            return FeedBatch([], START if self._cursor == self._first_cursor else self._first_cursor, True), True
        except Refused:
            # What is queued can still be sent. If the whole database is down, the next statement says so.
            return FeedBatch([], self._cursor, False), False

    def _is_wanted(self, found: FeedEntry) -> bool:
        return not self.webhook.deliveries_only or may_have_deliveries(found)

    def _number(self, found: FeedEntry) -> Message:
        # On one partition, a message's position is its entry's.
        self._last_position = max(self._last_position + 1, found.position)
        return Message(found.player, self._last_position, found.entry.seq, mark_of(found.hash), found.size)

    async def _load(self, due: list[Message], fresh: list[FeedEntry]) -> dict[int, PlayerMessages]:
        entries: dict[tuple[int, int], FeedEntry | None] = {(each.player, each.entry.seq): each for each in fresh}
        entries |= await self._entries.entries({(each.player, each.seq) for each in due} - entries.keys())
        unreachable = {each.player for each in due if (each.player, each.seq) not in entries}
        self._postponed += unreachable
        by_player = defaultdict[int, PlayerMessages](list)
        for message in due:
            if message.player in unreachable:
                continue
            found = message.matching(entries[message.player, message.seq])
            if found is None or not self._is_wanted(found):
                self.done.append((message.player, message.position))
            elif found.entry.kind == UNREADABLE:
                self.failures.append(
                    Failure(message.player, message.position, message.attempts, _UNREADABLE, self._clock(), None)
                )
            else:
                by_player[message.player].append((message, found))
        return by_player
