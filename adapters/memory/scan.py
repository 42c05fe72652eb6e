"""The memory journal in key order."""

from heapq import nsmallest

from questledger.adapters.memory.tables import Tables
from questledger.domain.ports.ledger import PAGE_BYTES


class MemoryScanStore:
    """The `ScanStore`."""

    def __init__(self, tables: Tables) -> None:
        self._players = tables.players

    async def count(self) -> int:
        return sum(bool(rows.head.player.player_id) for rows in self._players.values())

    async def players(self, after: int, through: int, limit: int) -> list[tuple[int, str, int]]:
        players = (rows.head.player for key, rows in self._players.items() if after < key <= through)
        return nsmallest(limit, ((each.key, each.player_id, each.seq) for each in players if each.player_id))

    async def entries(self, after: tuple[int, int], through: int, limit: int) -> list[tuple[int, int, bytes]]:
        page: list[tuple[int, int, bytes]] = []
        size = 0
        for key in sorted(key for key in self._players if after[0] <= key <= through):
            for hashed in self._players[key].journal:
                if len(page) == limit or size >= PAGE_BYTES:
                    return page
                if (key, hashed.entry.seq) > after:
                    page.append((key, hashed.entry.seq, hashed.body))
                    size += len(hashed.body)
        return page
