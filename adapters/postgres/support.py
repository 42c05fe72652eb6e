"""Erasure, and the reads of repairs and of checks against the log."""

from collections.abc import Callable, Sequence

from questledger.adapters.postgres.database import Database, load_statements
from questledger.adapters.postgres.json_params import document
from questledger.adapters.postgres.players import PlayerStateCache
from questledger.domain.content.values import ContentId
from questledger.domain.players.contract import Status
from questledger.domain.ports.audit import Discrepancy
from questledger.domain.ports.commit import Commit
from questledger.domain.ports.support import Match

_SQL = load_statements("support")


class PostgresSupportStore:
    """The `Eraser`, the `RepairStore` and the `WitnessStore`."""

    def __init__(self, database: Database, state_cache: PlayerStateCache) -> None:
        self._database = database
        self._large = state_cache

    async def erase(self, key: int, tombstone_after: Callable[[int], Commit]) -> bool:
        async with self._database.connection() as connection, connection.transaction():
            # The same order as a commit's: the shared lock, then the player's row.
            await connection.execute(_SQL["share_commit_lock"])
            if row := await (await connection.execute(_SQL["hold_player"], (key,), prepare=False)).fetchone():
                commit = tombstone_after(row[0])
                notice = (commit.player.seq, commit.previous_head, commit.entries[0].body)
                await connection.execute(_SQL["erase"], (key, *notice, document(commit.player)))
        self._large.drop(key)
        return row is not None

    async def window_end(self, start: int, contracts: int) -> int | None:
        rows = await self._database.fetch_unprepared(_SQL["window_end"], (start, contracts - 1))
        return rows[0][0] if rows else None

    async def matches(self, start: int, end: int, template_id: ContentId, versions: list[int]) -> list[Match]:
        rows = await self._database.fetch_unprepared(_SQL["matches"], (start, end, template_id, versions))
        return [Match(key, player_id, number, Status(status)) for key, player_id, number, status in rows]

    async def discrepancies(self, entries: Sequence[tuple[int, int, bytes]]) -> list[Discrepancy]:
        seen = document([{"player": key, "seq": seq, "hash": hash_} for key, seq, hash_ in entries])
        return [Discrepancy(*row) for row in await self._database.fetch_unprepared(_SQL["discrepancies"], (seen,))]
