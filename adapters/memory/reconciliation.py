"""The memory tables, for reconciliation."""

from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, nullcontext
from heapq import nsmallest

from questledger.adapters.memory.tables import PlayerRows, Tables
from questledger.domain.players.contract import Status
from questledger.domain.ports.audit import JournalRow, LedgerSnapshot, StoredPlayer


class MemoryReconciliationStore:
    """The `ReconciliationStore`, and its own snapshot: nothing here suspends, so nothing changes meanwhile."""

    def __init__(self, tables: Tables) -> None:
        self._players = tables.players

    def open(self) -> AbstractAsyncContextManager[LedgerSnapshot]:
        return nullcontext(self)

    async def players(self, after: int, limit: int) -> list[StoredPlayer]:
        return [_stored(self._players[key]) for key in nsmallest(limit, (key for key in self._players if key > after))]

    async def entries(self, after: int, through: int | None) -> AsyncIterator[list[JournalRow]]:
        for key in sorted(key for key in self._players if after < key and (through is None or key <= through)):
            yield [(key, hashed.entry.seq, hashed.body, hashed.hash) for hashed in self._players[key].journal]


def _stored(rows: PlayerRows) -> StoredPlayer:
    player = rows.head.player
    outcomes = sum(row.contract.status is Status.COMPLETED for row in rows.contracts.values())
    return StoredPlayer(player.key, player.player_id, player.seq, rows.head.hash, player.seq, player, outcomes)
