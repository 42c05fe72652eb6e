"""Webhooks: their queues, and the sender of their requests."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from msgspec import Struct

from questledger.domain.ports.feed import Cursor, FeedEntry, mark_of
from questledger.domain.views.journal import JournalEntry

# One call queues, and returns, at most this many messages, and returns fewer of any one player.
MESSAGES_AT_ONCE = 1000
MESSAGES_PER_PLAYER = 50


class Webhook(Struct, frozen=True):
    """A receiver. After a rotation, `former_secret` also signs its requests until `former_secret_until`."""

    id: str
    url: str
    secret: str
    deliveries_only: bool
    retry_seconds: tuple[float, ...]
    timeout_seconds: float
    created_at: datetime
    created_by: str
    inputs: bool = False
    former_secret: str | None = None
    former_secret_until: datetime | None = None


class Message(Struct, frozen=True, gc=False, array_like=True):
    """An entry that a receiver has yet to accept. `position` numbers one webhook's messages across all partitions."""

    player: int
    position: int
    seq: int
    mark: int
    size: int
    attempts: int = 0

    def matching(self, found: FeedEntry | None) -> FeedEntry | None:
        """The entry found at this player and seq, unless a restore has put another in its place."""
        return found if found and mark_of(found.hash) == self.mark else None


class QueueState(Struct, frozen=True):
    """A webhook's queue. Entries up to `cursor` have joined it, and `oldest` is the first that still waits."""

    webhook: Webhook
    cursor: Cursor
    disabled: bool
    last_error: str | None
    last_failed_at: datetime | None
    waiting: int
    dead: int
    oldest: Message | None
    last_succeeded_at: datetime | None


class Failure(Struct, frozen=True, gc=False):
    """A message's latest failed attempt. With no `retry_at`, it is dead."""

    player: int
    position: int
    attempts: int
    error: str
    failed_at: datetime
    retry_at: datetime | None


class Lease(Struct, frozen=True):
    """A webhook that a worker has claimed, with where it is in the feed, where it began, and its last message."""

    webhook: Webhook
    cursor: Cursor
    first_cursor: Cursor
    last_position: int
    revision: int


class AckAndFetch(Struct, frozen=True):
    """One call by the lease holder: acknowledge results, queue new messages, then fetch due ones."""

    now: datetime
    lease_s: float
    # The stored cursor must still be `cursor`, and becomes `new_cursor`.
    cursor: Cursor
    new_cursor: Cursor
    disable: bool = False
    # (player, position) pairs that need no more sending.
    done: Sequence[tuple[int, int]] = ()
    failures: Sequence[Failure] = ()
    # Players whose entries could not be read. Their messages wait, and use no attempt.
    postponed: Sequence[int] = ()
    postponed_until: datetime | None = None
    # Players whose live and dead messages are dropped.
    erased: Sequence[int] = ()
    new_messages: Sequence[Message] = ()
    wants_more: bool = False
    busy_players: Sequence[int] = ()


class WebhookStore(Protocol):
    """Webhooks and their queues. A failure postpones every live message of its player, and those that follow."""

    async def add(self, webhook: Webhook, cursor: Cursor, max_webhooks: int) -> bool:
        """Store a webhook that starts after a cursor, unless there are `max_webhooks` already."""

    async def update(self, webhook: Webhook) -> bool:
        """Replace a webhook's definition, as a new revision. False if there is none."""

    async def remove(self, webhook_id: str) -> bool:
        """Drop a webhook and its queue. False if there is none."""

    async def progress(self, webhook_id: str | None = None) -> list[QueueState]:
        """One webhook, or all."""

    async def dead(self, webhook_id: str, after: int, limit: int) -> list[tuple[Message, Failure]]:
        """Dead messages, by position."""

    async def replay(self, webhook_id: str, positions: Sequence[int] | None, now: datetime) -> int | None:
        """Queue these dead messages again, or all. Returns how many, or None if there is no such webhook."""

    async def resume(self, webhook_id: str, now: datetime) -> bool:
        """Enable a webhook as a new revision, and make its live messages due. False if there is none.

        A message that was not yet due gets one attempt back.
        """

    async def record_success(self, webhook_id: str, at: datetime) -> None:
        """Store when the receiver last accepted a message."""

    async def revisions(self) -> dict[str, int]:
        """The revision of each webhook."""

    async def claim(self, holder: str, lease_s: float) -> Lease | None:
        """Take one enabled webhook that nobody holds."""

    async def ack_and_fetch(self, webhook_id: str, holder: str, request: AckAndFetch) -> list[Message] | None:
        """Apply the request atomically, renew the lease, and return due messages, each player's from their first.

        None if the webhook is gone, has another holder, or has another cursor after a failover. The lease then ends.
        """


class Reply(Struct, frozen=True, gc=False):
    """How an attempt ended: with a status, or else with an error."""

    status: int | None
    error: str | None = None
    retry_after_s: float = 0


class Sender(Protocol):
    """Makes requests to receivers."""

    async def check(self, url: str) -> None:
        """Refuse a URL that leads to a forbidden address."""

    async def send(self, webhook: Webhook, message_id: str, entry: JournalEntry) -> Reply:
        """Make one signed attempt."""
