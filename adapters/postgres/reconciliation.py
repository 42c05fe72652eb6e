"""The tables at one instant, for reconciliation."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
from psycopg import AsyncConnection

from questledger.adapters.postgres.database import Database, load_statements
from questledger.domain.content.values import ContentId
from questledger.domain.players.ids import LAST_KEY
from questledger.domain.players.player import Player
from questledger.domain.ports.audit import JournalRow, LedgerSnapshot, StoredPlayer

_SQL = load_statements("reconciliation")
_LINKS_AT_ONCE = 500


class PostgresReconciliationStore:
    """The `BookStore`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @asynccontextmanager
    async def open(self) -> AsyncIterator[LedgerSnapshot]:
        async with self._database.connection() as connection, connection.transaction():
            await connection.execute(_SQL["freeze_view"], prepare=False)
            yield _Snapshot(connection)


class _Snapshot:
    def __init__(self, connection: AsyncConnection) -> None:
        self._connection = connection

    async def accounts(self, after: int, limit: int) -> list[StoredPlayer]:
        cursor = await self._connection.execute(_SQL["accounts"], (after, limit), binary=True)
        return [
            StoredPlayer(
                key, player_id, seq, head, state_seq, _state(state), _amounts(standings), _amounts(sums), outcomes
            )
            for key, player_id, seq, head, state_seq, state, standings, sums, outcomes in await cursor.fetchall()
        ]

    async def links(self, after: int, through: int | None) -> AsyncIterator[list[JournalRow]]:
        async with self._connection.cursor("links", binary=True) as cursor:
            await cursor.execute(_SQL["links"], (after, LAST_KEY if through is None else through))
            while links := await cursor.fetchmany(_LINKS_AT_ONCE):
                yield links


def _state(text: str | None) -> Player | None:
    try:
        return msgspec.json.decode(text or "", type=Player)
    except msgspec.DecodeError:
        return None


def _amounts(text: str | None) -> dict[ContentId, int]:
    return msgspec.json.decode(text or "{}", type=dict[ContentId, int])
