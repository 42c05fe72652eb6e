"""Which partition holds a player."""

from bisect import bisect_right
from collections.abc import Awaitable, Callable, Collection, Iterable
from typing import Any

from questledger.adapters.postgres.database import Database, load_statements

_SQL = load_statements("ledger") | load_statements("repartition")

Rows = list[tuple[Any, ...]]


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

    @property
    def first_keys(self) -> list[int]:
        """The lowest key of each partition."""
        return [0, *self._bounds]

    async def was_split(self, partition: int) -> bool:
        """Whether a partition no longer exists. If so, the layout is read again."""
        if await self._database.fetch(_SQL["exists"], (partition,)):
            return False
        await self.refresh()
        return True

    async def read(self, keys: Collection[int] | None, fetch: Callable[[int], Awaitable[Rows]]) -> Rows:
        """The rows that `fetch` finds in each partition of these players, or of all if None, even across a split."""
        rows: Rows = []
        for partition in self.ids if keys is None else self.among(keys):
            if not (found := await fetch(partition)) and await self.was_split(partition):
                return await self.read(keys, fetch)
            rows += found
        return rows

    def of(self, key: int) -> int:
        """The id of a player's partition."""
        return self.ids[bisect_right(self._bounds, key)]

    def among(self, keys: Iterable[int]) -> set[int]:
        """The partitions that hold any of these players."""
        return set(map(self.of, keys)) if self._bounds else {self.ids[0]}
