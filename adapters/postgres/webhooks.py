"""Webhooks and their queues."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from typing import Any

import msgspec
from psycopg import AsyncCursor

from questledger.adapters.postgres.database import Database, Params, load_statements
from questledger.adapters.postgres.feed import posted_of
from questledger.adapters.postgres.json_params import document
from questledger.domain.ports.delivery import (
    MAX_READ_BYTES,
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

_SQL = load_statements("webhooks")
# However many webhooks there are, most of the pool stays free for commands.
_TURNS_AT_ONCE = 2

_decode = msgspec.json.Decoder(Webhook).decode


class _Transaction:
    def __init__(self, cursor: AsyncCursor[Any]) -> None:
        self._cursor = cursor

    async def count(self, name: str, params: Params = None) -> int:
        return (await self._cursor.execute(_SQL[name], params, prepare=False)).rowcount

    async def rows(self, name: str, params: Params) -> list[Any]:
        return await (await self._cursor.execute(_SQL[name], params, prepare=False, binary=True)).fetchall()


class PostgresWebhookStore:
    """The `WebhookStore`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._turns = asyncio.Semaphore(_TURNS_AT_ONCE)

    async def add(self, webhook: Webhook, position: int, most: int) -> bool:
        async with self._transaction() as run:
            await run.count("lock_all")
            return bool(await run.count("add", (webhook.id, document(webhook), position, most)))

    async def remove(self, webhook_id: str) -> bool:
        async with self._transaction() as run:
            found = await run.count("remove", (webhook_id,))
            await run.count("remove_messages", (webhook_id,))
        return bool(found)

    async def progress(self, webhook_id: str | None = None) -> list[Progress]:
        rows = await self._database.fetch_unprepared(_SQL["progress"], (webhook_id,))
        return [
            Progress(_decode(definition), position, disabled, error, failed_at and failed_at.astimezone(UTC), *counts)
            for definition, position, disabled, error, failed_at, *counts in rows
        ]

    async def dead(self, webhook_id: str, after: int, limit: int) -> list[tuple[Failure, FeedEntry]]:
        found = []
        for attempts, error, failed_at, *row in await self._database.fetch_unprepared(
            _SQL["dead"], (webhook_id, after, limit)
        ):
            each = posted_of(*row)
            found.append((Failure(each.player, each.position, attempts, error, failed_at.astimezone(UTC), None), each))
        return found

    async def revive(self, webhook_id: str, positions: Sequence[int] | None, now: datetime) -> int | None:
        async with self._transaction() as run:
            if not await run.count("lock", (webhook_id,)):
                return None
            chosen = None if positions is None else list(positions)
            ((count,),) = await run.rows("revive", {"id": webhook_id, "positions": chosen, "now": now})
            return int(count)

    async def resume(self, webhook_id: str, now: datetime) -> bool:
        async with self._transaction() as run:
            found = await run.count("enable", (webhook_id,))
            await run.count("make_due", {"id": webhook_id, "now": now})
        return bool(found)

    async def claim(self, holder: str, lease_s: float) -> Webhook | None:
        rows = await self._database.fetch(_SQL["claim"], (holder, lease_s))
        return _decode(rows[0][0]) if rows else None

    async def exchange(self, webhook_id: str, holder: str, turn: AckAndFetch) -> MessageBatch | None:
        last = (turn.failures[-1].error, turn.failures[-1].failed_at) if turn.failures else (None, None)
        common = {"id": webhook_id, "now": turn.now, "limit": MESSAGES_AT_ONCE}
        async with self._turns, self._transaction() as run:
            await run.count("begin_turn")
            if not (held := await run.rows("renew", (turn.lease_s, turn.disable, *last, webhook_id, holder))):
                return None
            ((position,),) = held
            if turn.done:
                await run.count("finish", (webhook_id, document(turn.done)))
            for failure in turn.failures:
                await run.count("fail", facts := common | msgspec.structs.asdict(failure))
                if failure.retry_at:
                    await run.count("postpone", facts)
            if turn.queue_through > position:
                ((position,),) = await run.rows("queue", common | {"after": position, "through": turn.queue_through})
            # As one literal, the planner hashes the list, and no element is adapted on its own.
            busy = f"{{{','.join(map(str, turn.busy_players))}}}"
            bounds = {"busy": busy, "each": MESSAGES_PER_PLAYER, "bytes": MAX_READ_BYTES}
            rows = await run.rows("hand_out", common | bounds) if turn.wants_more else []
        return MessageBatch(position, [_message(*row) for row in rows])

    @asynccontextmanager
    async def _transaction(self) -> AsyncIterator[_Transaction]:
        async with self._database.connection() as connection, connection.transaction():
            yield _Transaction(connection.cursor())


def _message(attempts: int, position: int, player: int, player_id: str | None, hash_: bytes, body: bytes) -> Message:
    return Message(player, position, attempts, posted_of(position, player, player_id, hash_, body) if body else None)
