"""The tables at one instant, for reconciliation."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from psycopg import AsyncConnection

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.serializers import STATES
from questledger.domain.players.ids import LAST_KEY
from questledger.domain.players.player import Player
from questledger.domain.ports.audit import JournalRow, LedgerSnapshot, StoredPlayer

_SQL = load_statements("reconciliation")
_ENTRIES_AT_ONCE = 500


class PostgresReconciliationStore:
    """The `ReconciliationStore`."""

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

    async def players(self, after: int, limit: int) -> list[StoredPlayer]:
        cursor = await self._connection.execute(_SQL["players"], (after, limit), binary=True)
        return [
            StoredPlayer(key, player_id, seq, head, state_seq, _state(state), outcomes)
            for key, player_id, seq, head, state_seq, state, outcomes in await cursor.fetchall()
        ]

    async def entries(self, after: int, through: int | None) -> AsyncIterator[list[JournalRow]]:
        async with self._connection.cursor("entries", binary=True) as cursor:
            await cursor.execute(_SQL["entries"], (after, LAST_KEY if through is None else through))
            while rows := await cursor.fetchmany(_ENTRIES_AT_ONCE):
                yield rows


def _state(stored: bytes | None) -> Player | None:
    try:
        return STATES.decode(stored or b"")
    except ValueError:
        return None
