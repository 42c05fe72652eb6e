"""Creating, inspecting and repairing webhooks."""

from base64 import b64encode
from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from questledger.domain.players.commands import Input
from questledger.domain.players.ids import public_key
from questledger.domain.ports.delivery import Failure, Message, QueueState, Sender, Webhook, WebhookStore
from questledger.domain.ports.feed import START, FeedEntry, FeedStore
from questledger.domain.ports.ledger import AuditLog
from questledger.domain.ports.system import Clock, Entropy
from questledger.domain.refusals import STORE_UNAVAILABLE, RefusalCode, RefusalKind, Refused
from questledger.domain.services.delivery.feed import Start
from questledger.domain.services.delivery.reader import FeedReader
from questledger.domain.services.delivery.targets import host_of
from questledger.domain.services.queries.players import PlayerQueries
from questledger.domain.views.paging import DEFAULT_LIMIT, MAX_LIMIT, Page, Paging

WEBHOOK_NOT_FOUND = RefusalCode("webhook_not_found", RefusalKind.MISSING)
TOO_MANY_WEBHOOKS = RefusalCode("too_many_webhooks", RefusalKind.CONFLICT)

MAX_WEBHOOKS = 20
HOUR_S = 3600
DAY_S = 24 * HOUR_S
RETRY_SECONDS = (1, 5, 30, 120, 600, 1800, 2 * HOUR_S, 5 * HOUR_S, 10 * HOUR_S, DAY_S, DAY_S)
SECRET_OVERLAP = timedelta(days=1)


class NewWebhook(Input, frozen=True):
    """Where to send entries. `retry_seconds` are the waits between attempts; after the last, a message is dead."""

    url: str
    start: Start = "now"
    deliveries_only: bool = False
    retry_seconds: Annotated[tuple[Annotated[float, Meta(ge=0, le=DAY_S)], ...], Meta(max_length=50)] = RETRY_SECONDS
    timeout_seconds: Annotated[float, Meta(ge=0.1, le=30)] = 15
    inputs: bool = False


class Replay(Input, frozen=True):
    """The dead messages to send again. By default, all."""

    positions: Annotated[list[Annotated[int, Meta(ge=1, le=2**63 - 1)]], Meta(max_length=MAX_LIMIT)] | None = None


class Replayed(Struct, frozen=True):
    """How many dead messages were queued again."""

    queued: int


class WebhookView(Struct, frozen=True):
    """A webhook, and how far behind it is. `lag_seconds` is the age of the oldest entry that waits."""

    id: str
    url: str
    deliveries_only: bool
    retry_seconds: tuple[float, ...]
    timeout_seconds: float
    created_at: datetime
    created_by: str
    disabled: bool
    lag_entries: int
    lag_seconds: float
    dead: int
    last_error: str | None
    last_failed_at: datetime | None
    inputs: bool
    last_succeeded_at: datetime | None

    @property
    def is_failing(self) -> bool:
        """Whether something waits, and the latest attempt failed."""
        failed_at, succeeded_at = self.last_failed_at, self.last_succeeded_at
        return bool(self.lag_entries and failed_at and not (succeeded_at and succeeded_at > failed_at))


class CreatedWebhook(Struct, frozen=True):
    """A webhook and its new signing secret, which is never shown again."""

    id: str
    url: str
    secret: str


class DeadMessage(Struct, frozen=True):
    """An entry that used up its attempts. `position` names it among this webhook's messages."""

    position: int
    message_id: str
    player_id: str | None
    player_key: str
    seq: int
    kind: str
    attempts: int
    error: str
    failed_at: datetime


def message_id(found: FeedEntry) -> str:
    """The `webhook-id` of an entry. It comes from the hash, so no restore gives it to another entry."""
    return f"msg_{found.hash[:16].hex()}"


class Webhooks:
    """What operators do with webhooks. Every change is logged with its actor."""

    def __init__(
        self,
        store: WebhookStore,
        entries: FeedStore,
        reader: FeedReader,
        sender: Sender,
        queries: PlayerQueries,
        clock: Clock,
        entropy: Entropy,
        log: AuditLog,
    ) -> None:
        self._store = store
        self._entries = entries
        self._reader = reader
        self._sender = sender
        self._queries = queries
        self._clock = clock
        self._entropy = entropy
        self._log = log

    async def create(self, new: NewWebhook, actor: str) -> CreatedWebhook:
        """Start sending entries to a URL."""
        host = host_of(url := new.url.strip())
        await self._sender.check(url)
        cursor = await self._reader.end() if new.start == "now" else START
        id_, secret = f"wh_{self._entropy(8).hex()}", self._new_secret()
        options = (new.deliveries_only, new.retry_seconds, new.timeout_seconds)
        webhook = Webhook(id_, url, secret, *options, self._clock(), actor, new.inputs)
        if not await self._store.add(webhook, cursor, MAX_WEBHOOKS):
            raise TOO_MANY_WEBHOOKS(f"There are {MAX_WEBHOOKS} webhooks, which is the limit. Delete one first.")
        # The rest of a URL often holds a token.
        self._log.event("webhook_created", webhook_id=id_, host=host, actor=actor)
        return CreatedWebhook(id_, url, secret)

    async def all(self) -> list[WebhookView]:
        """Every webhook with its lag and dead count, oldest first."""
        found = sorted(await self._store.progress(), key=lambda each: each.webhook.created_at)
        return [await self._view(each) for each in found]

    async def get(self, webhook_id: str) -> WebhookView:
        """One webhook."""
        return await self._view(await self._progress(webhook_id))

    async def rotate_secret(self, webhook_id: str, actor: str) -> CreatedWebhook:
        """Make a new secret. The old one signs too for `SECRET_OVERLAP`, so the receiver can change over."""
        old, until = (await self._progress(webhook_id)).webhook, self._clock() + SECRET_OVERLAP
        new = replace(old, secret=self._new_secret(), former_secret=old.secret, former_secret_until=until)
        if not await self._store.update(new):
            raise _not_found(webhook_id)
        self._log.event("webhook_secret_rotated", webhook_id=webhook_id, actor=actor)
        return CreatedWebhook(new.id, new.url, new.secret)

    async def delete(self, webhook_id: str, actor: str) -> None:
        """Stop sending, and forget what waits."""
        if not await self._store.remove(_checked_id(webhook_id)):
            raise _not_found(webhook_id)
        self._log.event("webhook_deleted", webhook_id=webhook_id, actor=actor)

    async def resume(self, webhook_id: str, actor: str) -> WebhookView:
        """Enable a webhook, and try what waits now rather than at its next retry. An early try uses up no attempt."""
        if not await self._store.resume(_checked_id(webhook_id), self._clock()):
            raise _not_found(webhook_id)
        self._log.event("webhook_resumed", webhook_id=webhook_id, actor=actor)
        return await self.get(webhook_id)

    async def dead(self, webhook_id: str, cursor: str | None = None, limit: int = DEFAULT_LIMIT) -> Page[DeadMessage]:
        """The messages that used up their attempts, in the order in which they were queued."""
        paging = Paging(("dead", webhook_id), cursor, limit)
        if not (rows := await self._store.dead(_checked_id(webhook_id), paging.after[0], limit + 1)):
            await self._progress(webhook_id)
        entries = await self._entries.entries({(message.player, message.seq) for message, _ in rows})

        def view(row: tuple[Message, Failure]) -> DeadMessage | None:
            message, failure = row
            if (message.player, message.seq) not in entries:
                raise STORE_UNAVAILABLE("The entry of a dead message cannot be read now. Try again.", sent=False)
            found = message.matching(entries[message.player, message.seq])
            return _dead_message(failure, found) if found else None

        return paging.page(rows, lambda row: (row[0].position,), view)

    async def replay(self, webhook_id: str, replay: Replay, actor: str) -> Replayed:
        """Give dead messages a new set of attempts."""
        if (queued := await self._store.replay(_checked_id(webhook_id), replay.positions, self._clock())) is None:
            raise _not_found(webhook_id)
        self._log.event("webhook_replayed", webhook_id=webhook_id, queued=queued, actor=actor)
        return Replayed(queued)

    def _new_secret(self) -> str:
        return f"whsec_{b64encode(self._entropy(32)).decode()}"

    async def _progress(self, webhook_id: str) -> QueueState:
        for progress in await self._store.progress(_checked_id(webhook_id)):
            return progress
        raise _not_found(webhook_id)

    async def _view(self, progress: QueueState) -> WebhookView:
        webhook, backlog, lag_s = progress.webhook, await self._reader.backlog(progress.cursor), 0.0
        times = [backlog.since] if backlog.since else []
        if oldest := progress.oldest:
            entries = await self._entries.entries([(oldest.player, oldest.seq)])
            times += [found.entry.recorded_at for found in entries.values() if found]
        if times:
            # Entries are stamped by the ledger's clock, which may be the test clock.
            _, now = await self._queries.rules_and_time()
            lag_s = max(0.0, (now - min(times)).total_seconds())
        return WebhookView(
            webhook.id,
            webhook.url,
            webhook.deliveries_only,
            webhook.retry_seconds,
            webhook.timeout_seconds,
            webhook.created_at,
            webhook.created_by,
            progress.disabled,
            progress.waiting + backlog.entries,
            lag_s,
            progress.dead,
            progress.last_error,
            progress.last_failed_at,
            webhook.inputs,
            progress.last_succeeded_at,
        )


def _dead_message(failure: Failure, found: FeedEntry) -> DeadMessage:
    whose = (found.player_id, public_key(found.player), found.entry.seq, found.entry.kind)
    return DeadMessage(failure.position, message_id(found), *whose, failure.attempts, failure.error, failure.failed_at)


def _checked_id(webhook_id: str) -> str:
    if not webhook_id.isprintable():
        raise _not_found(webhook_id)
    return webhook_id


def _not_found(webhook_id: str) -> Refused:
    return WEBHOOK_NOT_FOUND(f"There is no webhook {webhook_id[:64]!r}.")
