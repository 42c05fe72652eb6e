"""The tables at one instant, for reconciliation."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from psycopg import AsyncConnection, OperationalError

from questledger.adapters.postgres.database import Database, Rows, load_statements
from questledger.adapters.serializers import STATES
from questledger.domain.players.ids import LAST_KEY
from questledger.domain.players.player import Player
from questledger.domain.ports.audit import JournalRow, LedgerSnapshot, StoredPlayer
from questledger.domain.refusals import STORE_UNAVAILABLE

_SQL = load_statements("reconciliation") | load_statements("repartition")
_ENTRIES_AT_ONCE = 500


class PostgresReconciliationStore:
    """The `ReconciliationStore`."""

    def __init__(self, database: Database) -> None:
        self._database = database

    @asynccontextmanager
    async def open(self) -> AsyncIterator[LedgerSnapshot]:
        async with self._database.connection() as connection:
            await connection.execute(_SQL["begin"], prepare=False)
            try:
                await connection.execute(_SQL["settings"], prepare=False)
                layout = await (await connection.execute(_SQL["layout"], prepare=False)).fetchall()
                yield _Snapshot(connection, layout)
            finally:
                with suppress(OperationalError):
                    await connection.rollback()


class _Snapshot:
    """Reads one partition at a time. On Citus each node has a snapshot of its own, which is enough for a player."""

    def __init__(self, connection: AsyncConnection, layout: Rows) -> None:
        self._connection = connection
        ends = [first_key - 1 for _, first_key in layout[1:]] + [LAST_KEY]
        self._ranges = [(id_, first_key - 1, end) for (id_, first_key), end in zip(layout, ends, strict=True)]
        self._snapshots: dict[int, Rows] = {}

    async def players(self, after: int, limit: int) -> list[StoredPlayer]:
        rows: Rows = []
        for part in self._parts(after, LAST_KEY):
            if len(rows) < limit:
                await self._check_snapshot(part[0])
                rows += await self._fetch("players", *part, limit - len(rows))
        return [
            StoredPlayer(key, player_id, seq, head, state_seq, _state(state), outcomes)
            for key, player_id, seq, head, state_seq, state, outcomes in rows
        ]

    async def entries(self, after: int, through: int | None) -> AsyncIterator[list[JournalRow]]:
        for part in self._parts(after, LAST_KEY if through is None else through):
            async with self._connection.cursor("entries", binary=True) as cursor:
                await cursor.execute(_SQL["entries"], part)
                while rows := await cursor.fetchmany(_ENTRIES_AT_ONCE):
                    yield rows
            await self._check_snapshot(part[0])

    def _parts(self, after: int, through: int) -> list[tuple[int, int, int]]:
        """Each partition's share of a range of keys."""
        parts = [(id_, max(after, before), min(through, end)) for id_, before, end in self._ranges]
        return [part for part in parts if part[1] < part[2]]

    async def _check_snapshot(self, partition: int) -> None:
        rows = await self._fetch("snapshot", partition)
        if not rows or self._snapshots.setdefault(partition, rows) != rows:
            raise STORE_UNAVAILABLE(f"Partition {partition} moved while it was being checked. Try again.", sent=False)

    async def _fetch(self, name: str, *params: int) -> Rows:
        return await (await self._connection.execute(_SQL[name], params, binary=True, prepare=False)).fetchall()


def _state(stored: bytes | None) -> Player | None:
    try:
        return STATES.decode(stored or b"")
    except ValueError:
        return None
