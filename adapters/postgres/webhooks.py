"""Webhooks and their queues. Each operation is one statement, and none reads a ledger table."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from questledger.adapters.postgres.arrays import literal
from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.json_params import document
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
from questledger.domain.ports.feed import MAX_READ_BYTES, Cursor

_SQL = load_statements("webhooks")
# However many webhooks there are, most of the pool stays free for commands.
_CALLS_AT_ONCE = 2

_decode_webhook = msgspec.json.Decoder(Webhook).decode
_decode_cursor = msgspec.json.Decoder(Cursor).decode
_decode_messages = msgspec.json.Decoder(list[Message]).decode


class PostgresWebhookStore:
    """The `WebhookStore`."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._calls = asyncio.Semaphore(_CALLS_AT_ONCE)

    async def add(self, webhook: Webhook, cursor: Cursor, max_webhooks: int) -> bool:
        return bool(await self._call("add", webhook.id, document(webhook), document(cursor), max_webhooks))

    async def update(self, webhook: Webhook) -> bool:
        return bool(await self._database.fetch(_SQL["update"], (document(webhook), webhook.id)))

    async def remove(self, webhook_id: str) -> bool:
        return bool(await self._call("remove", webhook_id))

    async def progress(self, webhook_id: str | None = None) -> list[QueueState]:
        rows = await self._database.fetch_unprepared(_SQL["progress"], (webhook_id,))
        return [
            QueueState(
                _decode_webhook(definition),
                _decode_cursor(cursor),
                disabled,
                error,
                failed_at and failed_at.astimezone(UTC),
                waiting,
                dead,
                oldest and Message(*oldest),
                succeeded_at and succeeded_at.astimezone(UTC),
            )
            for definition, cursor, disabled, error, failed_at, waiting, dead, oldest, succeeded_at in rows
        ]

    async def dead(self, webhook_id: str, after: int, limit: int) -> list[tuple[Message, Failure]]:
        found = []
        for error, failed_at, *row in await self._database.fetch_unprepared(_SQL["dead"], (webhook_id, after, limit)):
            each = Message(*row)
            found.append(
                (each, Failure(each.player, each.position, each.attempts, error, failed_at.astimezone(UTC), None))
            )
        return found

    async def replay(self, webhook_id: str, positions: Sequence[int] | None, now: datetime) -> int | None:
        queued: int | None = await self._call(
            "replay", webhook_id, None if positions is None else literal(positions), now
        )
        return queued

    async def resume(self, webhook_id: str, now: datetime) -> bool:
        return bool(await self._call("resume", webhook_id, now))

    async def record_success(self, webhook_id: str, at: datetime) -> None:
        async with self._calls:
            await self._database.fetch(_SQL["record_success"], (at, webhook_id))

    async def revisions(self) -> dict[str, int]:
        return dict(await self._database.fetch(_SQL["revisions"], ()))

    async def claim(self, holder: str, lease_s: float) -> Lease | None:
        for definition, cursor, first_cursor, *numbers in await self._database.fetch(_SQL["claim"], (holder, lease_s)):
            return Lease(_decode_webhook(definition), _decode_cursor(cursor), _decode_cursor(first_cursor), *numbers)
        return None

    async def ack_and_fetch(self, webhook_id: str, holder: str, request: AckAndFetch) -> list[Message] | None:
        new = [(each.player, each.position, each.seq, each.mark, each.size) for each in request.new_messages]
        async with self._calls:
            due = await self._call(
                "ack_and_fetch",
                *(webhook_id, holder, request.lease_s, request.now),
                *(document(request.cursor), document(request.new_cursor), request.disable),
                *(*_columns(request.done, 2), document(request.failures)),
                *(literal(request.postponed), request.postponed_until, literal(request.erased), *_columns(new, 5)),
                literal(request.busy_players),
                *(MESSAGES_AT_ONCE if request.wants_more else 0, MESSAGES_PER_PLAYER, MAX_READ_BYTES),
            )
        return None if due is None else _decode_messages(due)

    async def _call(self, name: str, *params: object) -> Any:
        ((result,),) = await self._database.fetch(_SQL[name], params)
        return result


def _columns(rows: Sequence[tuple[int, ...]], width: int) -> list[str]:
    return [literal([row[index] for row in rows]) for index in range(width)]
