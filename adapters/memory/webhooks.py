"""Webhooks and their queues, in memory."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from operator import attrgetter
from time import monotonic

from msgspec import Struct
from msgspec.structs import replace

from questledger.domain.ports.delivery import (
    MESSAGES_AT_ONCE,
    MESSAGES_PER_PLAYER,
    AckAndFetch,
    Failure,
    Lease,
    Message,
    QueueState,
    Webhook,
)
from questledger.domain.ports.feed import Cursor

_position = attrgetter("position")


class _PlayerQueue(Struct):
    due_at: datetime
    messages: list[Message] = []


class _Queue(Struct):
    webhook: Webhook
    cursor: Cursor
    first_cursor: Cursor
    last_position: int = 0
    disabled: bool = False
    holder: str | None = None
    held_until: float = 0
    revision: int = 0
    last_failure: Failure | None = None
    last_succeeded_at: datetime | None = None
    players: dict[int, _PlayerQueue] = {}
    dead: dict[int, tuple[Message, Failure]] = {}

    def add(self, message: Message, now: datetime) -> _PlayerQueue:
        own = self.players.setdefault(message.player, _PlayerQueue(now))
        insort(own.messages, message, key=_position)
        self.last_position = max(self.last_position, message.position)
        return own

    def pop(self, player: int, position: int) -> Message | None:
        messages = self.players[player].messages if player in self.players else []
        index = bisect_left(messages, position, key=_position)
        if index == len(messages) or messages[index].position != position:
            return None
        if len(messages) == 1:
            del self.players[player]
        return messages.pop(index)

    def fail(self, failure: Failure) -> None:
        self.last_failure = failure
        if message := self.pop(failure.player, failure.position):
            message = replace(message, attempts=failure.attempts)
            if failure.retry_at:
                self.add(message, failure.retry_at).due_at = failure.retry_at
            else:
                self.dead[failure.position] = (message, failure)

    def erase(self, player: int) -> None:
        self.players.pop(player, None)
        self.dead = {position: each for position, each in self.dead.items() if each[0].player != player}

    def progress(self) -> QueueState:
        last, players = self.last_failure, self.players.values()
        return QueueState(
            self.webhook,
            self.cursor,
            self.disabled,
            last.error if last else None,
            last.failed_at if last else None,
            sum(len(own.messages) for own in players),
            len(self.dead),
            min((own.messages[0] for own in players), key=_position, default=None),
            self.last_succeeded_at,
        )


class MemoryWebhookStore:
    """The `WebhookStore`."""

    def __init__(self) -> None:
        self._queues: dict[str, _Queue] = {}

    async def add(self, webhook: Webhook, cursor: Cursor, max_webhooks: int) -> bool:
        if has_room := len(self._queues) < max_webhooks:
            self._queues[webhook.id] = _Queue(webhook, cursor, cursor)
        return has_room

    async def update(self, webhook: Webhook) -> bool:
        if queue := self._queues.get(webhook.id):
            queue.webhook, queue.revision = webhook, queue.revision + 1
        return queue is not None

    async def remove(self, webhook_id: str) -> bool:
        return self._queues.pop(webhook_id, None) is not None

    async def progress(self, webhook_id: str | None = None) -> list[QueueState]:
        return [queue.progress() for id_, queue in self._queues.items() if webhook_id in (None, id_)]

    async def dead(self, webhook_id: str, after: int, limit: int) -> list[tuple[Message, Failure]]:
        dead = queue.dead if (queue := self._queues.get(webhook_id)) else {}
        return [dead[position] for position in sorted(dead) if position > after][:limit]

    async def replay(self, webhook_id: str, positions: Sequence[int] | None, now: datetime) -> int | None:
        if (queue := self._queues.get(webhook_id)) is None:
            return None
        chosen = queue.dead.keys() & (queue.dead if positions is None else positions)
        for position in chosen:
            message, _ = queue.dead.pop(position)
            queue.add(replace(message, attempts=0), now).due_at = now
        return len(chosen)

    async def resume(self, webhook_id: str, now: datetime) -> bool:
        if queue := self._queues.get(webhook_id):
            queue.disabled, queue.revision = False, queue.revision + 1
            for own in queue.players.values():
                if own.due_at > now:
                    own.due_at = now
                    own.messages = [replace(each, attempts=max(each.attempts - 1, 0)) for each in own.messages]
        return queue is not None

    async def record_success(self, webhook_id: str, at: datetime) -> None:
        if queue := self._queues.get(webhook_id):
            queue.last_succeeded_at = at

    async def revisions(self) -> dict[str, int]:
        return {id_: queue.revision for id_, queue in self._queues.items()}

    async def claim(self, holder: str, lease_s: float) -> Lease | None:
        for queue in self._queues.values():
            if queue.held_until <= monotonic() and not queue.disabled:
                queue.holder, queue.held_until = holder, monotonic() + lease_s
                return Lease(queue.webhook, queue.cursor, queue.first_cursor, queue.last_position, queue.revision)
        return None

    async def ack_and_fetch(self, webhook_id: str, holder: str, request: AckAndFetch) -> list[Message] | None:
        if (queue := self._queues.get(webhook_id)) is None or queue.holder != holder:
            return None
        # Memory has no failover, and no partition that cannot be reached.
        assert queue.cursor == request.cursor and not request.postponed
        queue.held_until, queue.disabled = monotonic() + request.lease_s, queue.disabled or request.disable
        queue.cursor = request.new_cursor
        for player, position in request.done:
            queue.pop(player, position)
        for failure in request.failures:
            queue.fail(failure)
        for player in request.erased:
            queue.erase(player)
        for message in request.new_messages:
            queue.add(message, request.now)
        busy = set(request.busy_players)
        due = (
            message
            for player, own in queue.players.items()
            if own.due_at <= request.now and player not in busy
            for message in own.messages[:MESSAGES_PER_PLAYER]
        )
        return list(islice(due, MESSAGES_AT_ONCE if request.wants_more else 0))
