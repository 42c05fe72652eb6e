"""The journal in key order."""

from questledger.adapters.postgres.database import Database, load_statements
from questledger.domain.ports.ledger import PAGE_BYTES

_SQL = load_statements("scan")


class PostgresScanStore:
    """The `ScanStore`. No statement names a partition, so a scan goes on across a split."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def count(self) -> int:
        return int((await self._database.fetch_unprepared(_SQL["count"]))[0][0])

    async def players(self, after: int, through: int, limit: int) -> list[tuple[int, str, int]]:
        return await self._database.fetch_unprepared(_SQL["players"], (after, through, limit))

    async def entries(self, after: tuple[int, int], through: int, limit: int) -> list[tuple[int, int, bytes]]:
        params = {"player": after[0], "seq": after[1], "through": through, "limit": limit, "bytes": PAGE_BYTES}
        return await self._database.fetch_unprepared(_SQL["entries"], params)
