"""Which partition holds a player."""

from bisect import bisect_right
from collections.abc import Iterable

from questledger.adapters.postgres.database import Database, load_statements

_SQL = load_statements("ledger")


class Partitions:
    """The partitions in the order of their keys, as this process last read them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.ids: list[int] = []
        self._bounds: list[int] = []

    async def refresh(self) -> None:
        """Read the layout."""
        rows = await self._database.fetch(_SQL["partitions"])
        self.ids, self._bounds = [id_ for id_, _ in rows], [first_key for _, first_key in rows[1:]]

    def of(self, key: int) -> int:
        """The id of a player's partition."""
        return self.ids[bisect_right(self._bounds, key)]

    def among(self, keys: Iterable[int]) -> set[int]:
        """The partitions that hold any of these players."""
        return set(map(self.of, keys)) if self._bounds else {self.ids[0]}
