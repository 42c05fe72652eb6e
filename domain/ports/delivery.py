"""What delivery needs from the outside, and the values that cross."""

from collections.abc import Sequence
from datetime import datetime
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.players.journal import Entry
from questledger.domain.players.player import Player
from questledger.domain.views.journal import JournalEntry, entry_view

# No read of the journal goes on once it has this many stored bytes.
MAX_READ_BYTES = 2 * 2**20
# One exchange queues, and hands out, at most this many messages, and fewer of any one player.
MESSAGES_AT_ONCE = 1000
MESSAGES_PER_PLAYER = 50

# Copying a player is cheaper than making one.
_NOBODY = Player("", 0)


class FeedPosition(Struct, frozen=True, gc=False):
    """A position in the feed. `mark` is the start of the entry's hash, since a restore can reuse positions."""

    position: int
    mark: int


START = FeedPosition(0, 0)


def place_of(position: int, hash_: bytes) -> FeedPosition:
    """The place of the entry with this hash."""
    return FeedPosition(position, int.from_bytes(hash_[:7]))


class FeedEntry(Struct, frozen=True, gc=False):
    """An entry at its position. An erased player has no id. `size` is in stored bytes."""

    position: int
    player: int
    player_id: str | None
    hash: bytes
    entry: Entry
    size: int

    def view(self) -> JournalEntry:
        """The entry as callers see it."""
        return entry_view(replace(_NOBODY, player_id=self.player_id or "", key=self.player), self.entry, self.hash)


class FeedHeadSnapshot(Struct, frozen=True):
    """The last visible entry, and the commits that could still put one before it."""

    head: FeedPosition
    in_flight: frozenset[str] = frozenset()


class FeedStore(Protocol):
    """Every player's entries in one order, which keeps each player's own."""

    async def sight(self, settled: int) -> FeedHeadSnapshot:
        """Look at the end of the feed. If it is at `settled`, nothing in flight matters."""

    async def read(self, after: FeedPosition, through: int, limit: int) -> list[FeedEntry] | None:
        """The entries that follow a place, or None if no entry with its mark ever stood there."""

    async def first_from(self, position: int) -> FeedEntry | None:
        """The entry at a position, or else the next one."""


class Webhook(Struct, frozen=True):
    """A receiver, as it was created."""

    id: str
    url: str
    secret: str
    deliveries_only: bool
    retry_seconds: tuple[float, ...]
    timeout_seconds: float
    created_at: datetime
    created_by: str


class Progress(Struct, frozen=True):
    """A webhook's queue. Entries up to `position` have joined it, and `oldest` is the first that still waits."""

    webhook: Webhook
    position: int
    disabled: bool
    last_error: str | None
    last_failed_at: datetime | None
    waiting: int
    oldest: int | None
    dead: int


class Message(Struct, frozen=True, gc=False):
    """An entry that a receiver has yet to accept. `posted` is None if it was erased meanwhile."""

    player: int
    position: int
    attempts: int
    posted: FeedEntry | None


class Failure(Struct, frozen=True, gc=False):
    """A message's latest failed attempt. With no `retry_at`, it is dead."""

    player: int
    position: int
    attempts: int
    error: str
    failed_at: datetime
    retry_at: datetime | None


class AckAndFetch(Struct, frozen=True):
    """What a webhook's holder reports, and what it asks for."""

    now: datetime
    lease_s: float
    # (player, position) pairs that need no more sending.
    done: Sequence[tuple[int, int]] = ()
    failures: Sequence[Failure] = ()
    disable: bool = False
    queue_through: int = 0
    wants_more: bool = False
    busy_players: Sequence[int] = ()


class MessageBatch(Struct, frozen=True):
    """Due messages, each player's in order from their first, and the position that the queue has reached."""

    position: int
    messages: list[Message]


class WebhookStore(Protocol):
    """Webhooks and their queues. A failure postpones every live message of its player, and those that follow."""

    async def add(self, webhook: Webhook, position: int, most: int) -> bool:
        """Store a webhook that starts after a position, unless there are `most` already."""

    async def remove(self, webhook_id: str) -> bool:
        """Drop a webhook and its queue. False if there is none."""

    async def progress(self, webhook_id: str | None = None) -> list[Progress]:
        """One webhook, or all."""

    async def dead(self, webhook_id: str, after: int, limit: int) -> list[tuple[Failure, FeedEntry]]:
        """Dead messages whose entries are not erased, by position."""

    async def revive(self, webhook_id: str, positions: Sequence[int] | None, now: datetime) -> int | None:
        """Queue these dead messages again, or all. Returns how many, or None if there is no such webhook."""

    async def resume(self, webhook_id: str, now: datetime) -> bool:
        """Enable a webhook, and make its live messages due. False if there is none."""

    async def claim(self, holder: str, lease_s: float) -> Webhook | None:
        """Take one enabled webhook that nobody holds."""

    async def exchange(self, webhook_id: str, holder: str, turn: AckAndFetch) -> MessageBatch | None:
        """Apply a turn, whole, and renew the lease. None if the webhook is gone or another's."""


class Reply(Struct, frozen=True, gc=False):
    """How an attempt ended: with a status, or else with an error."""

    status: int | None
    error: str | None = None
    retry_after_s: float = 0


class Sender(Protocol):
    """The way to receivers."""

    async def check(self, url: str) -> None:
        """Refuse a URL that leads to an address which may not be dialled."""

    async def send(self, webhook: Webhook, message_id: str, entry: JournalEntry) -> Reply:
        """Make one signed attempt."""
