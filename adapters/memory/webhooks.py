"""Webhooks and their queues, in memory."""

from bisect import bisect_left, insort
from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from time import monotonic

from msgspec import Struct

from questledger.adapters.memory.feed import posted_at
from questledger.adapters.memory.tables import Tables
from questledger.domain.ports.delivery import (
    MESSAGES_AT_ONCE,
    MESSAGES_PER_PLAYER,
    AckAndFetch,
    Failure,
    FeedEntry,
    Message,
    MessageBatch,
    Progress,
    Webhook,
)


class _Lane(Struct):
    due_at: datetime
    positions: list[int] = []


class _Queue(Struct):
    webhook: Webhook
    position: int
    disabled: bool = False
    holder: str | None = None
    held_until: float = 0
    last_failure: Failure | None = None
    lanes: dict[int, _Lane] = {}
    attempts: dict[int, int] = {}
    dead: dict[int, Failure] = {}

    def add(self, player: int, position: int, now: datetime) -> None:
        insort(self.lanes.setdefault(player, _Lane(now)).positions, position)

    def drop(self, player: int, position: int) -> None:
        positions = self.lanes[player].positions
        del positions[bisect_left(positions, position)]
        self.attempts.pop(position, None)
        if not positions:
            del self.lanes[player]

    def fail(self, failure: Failure) -> None:
        self.last_failure = failure
        if failure.retry_at:
            self.attempts[failure.position], self.lanes[failure.player].due_at = failure.attempts, failure.retry_at
        else:
            self.drop(failure.player, failure.position)
            self.dead[failure.position] = failure


class MemoryWebhookStore:
    """The `WebhookStore`."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._queues: dict[str, _Queue] = {}

    async def add(self, webhook: Webhook, position: int, most: int) -> bool:
        if has_room := len(self._queues) < most:
            self._queues[webhook.id] = _Queue(webhook, position)
        return has_room

    async def remove(self, webhook_id: str) -> bool:
        return self._queues.pop(webhook_id, None) is not None

    async def progress(self, webhook_id: str | None = None) -> list[Progress]:
        return [self._progress(queue) for id_, queue in self._queues.items() if webhook_id in (None, id_)]

    async def dead(self, webhook_id: str, after: int, limit: int) -> list[tuple[Failure, FeedEntry]]:
        dead = self._dead(queue) if (queue := self._queues.get(webhook_id)) else []
        return [(failure, posted) for failure, posted in dead if posted.position > after][:limit]

    async def revive(self, webhook_id: str, positions: Sequence[int] | None, now: datetime) -> int | None:
        if (queue := self._queues.get(webhook_id)) is None:
            return None
        wanted = set(queue.dead if positions is None else positions)
        chosen = [failure for failure, _ in self._dead(queue) if failure.position in wanted]
        for failure in chosen:
            del queue.dead[failure.position]
            queue.add(failure.player, failure.position, now)
            queue.lanes[failure.player].due_at = now
        return len(chosen)

    async def resume(self, webhook_id: str, now: datetime) -> bool:
        if queue := self._queues.get(webhook_id):
            queue.disabled = False
            for lane in queue.lanes.values():
                lane.due_at = min(lane.due_at, now)
        return queue is not None

    async def claim(self, holder: str, lease_s: float) -> Webhook | None:
        for queue in self._queues.values():
            if queue.held_until <= monotonic() and not queue.disabled:
                queue.holder, queue.held_until = holder, monotonic() + lease_s
                return queue.webhook
        return None

    async def exchange(self, webhook_id: str, holder: str, turn: AckAndFetch) -> MessageBatch | None:
        if (queue := self._queues.get(webhook_id)) is None or queue.holder != holder:
            return None
        queue.held_until, queue.disabled = monotonic() + turn.lease_s, queue.disabled or turn.disable
        for player, position in turn.done:
            queue.drop(player, position)
        for failure in turn.failures:
            queue.fail(failure)
        for position in range(queue.position + 1, turn.queue_through + 1)[:MESSAGES_AT_ONCE]:
            queue.add(self._tables.feed[position - 1], position, turn.now)
            queue.position = position
        busy = set(turn.busy_players)
        due = (
            Message(player, position, queue.attempts.get(position, 0), posted_at(self._tables, position))
            for player, lane in queue.lanes.items()
            if lane.due_at <= turn.now and player not in busy
            for position in lane.positions[:MESSAGES_PER_PLAYER]
        )
        return MessageBatch(queue.position, list(islice(due, MESSAGES_AT_ONCE if turn.wants_more else 0)))

    def _dead(self, queue: _Queue) -> list[tuple[Failure, FeedEntry]]:
        return [(queue.dead[at], posted) for at in sorted(queue.dead) if (posted := posted_at(self._tables, at))]

    def _progress(self, queue: _Queue) -> Progress:
        last, lanes = queue.last_failure, queue.lanes.values()
        return Progress(
            queue.webhook,
            queue.position,
            queue.disabled,
            last.error if last else None,
            last.failed_at if last else None,
            sum(len(lane.positions) for lane in lanes),
            min((lane.positions[0] for lane in lanes), default=None),
            len(self._dead(queue)),
        )
