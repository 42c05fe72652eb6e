"""Which partition holds a player."""

from bisect import bisect_right
from collections.abc import Awaitable, Callable, Collection, Iterable

from psycopg_pool import PoolClosed, PoolTimeout

from questledger.adapters.postgres.database import Database, Rows, load_statements
from questledger.domain.refusals import Refused

_SQL = load_statements("repartition")


class Partitions:
    """The partitions in the order of their keys, as this process last read them."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.ids: list[int] = []
        self._bounds: list[int] = []

    async def refresh(self) -> None:
        """Read the layout."""
        rows = await self._database.fetch(_SQL["layout"])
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
        if partition in self.ids:
            await self._database.wait_for_row(_SQL["is_gone"], (partition,))
            await self.refresh()
        return True

    async def read(self, keys: Collection[int], fetch: Callable[[int], Awaitable[Rows]]) -> Rows:
        """The rows that `fetch` finds in each partition of these players, even across a split."""
        rows: Rows = []
        for partition in self.among(keys):
            if not (found := await self._guarded(partition, fetch)) and await self.was_split(partition):
                return await self.read(keys, fetch)
            rows += found
        return rows

    async def read_reachable(self, fetch: Callable[[int], Awaitable[Rows]]) -> Rows:
        """The rows that `fetch` finds in every partition that answers. Refuses only if none does."""
        await self.refresh()
        rows: Rows = []
        failures = []
        for partition in (ids := self.ids):
            try:
                rows += await self._guarded(partition, fetch)
            except Refused as refused:
                failures.append(refused)
                if len(failures) == len(ids) or not others_may_answer(refused):
                    raise
        return rows

    async def _guarded(self, partition: int, fetch: Callable[[int], Awaitable[Rows]]) -> Rows:
        await self._database.breaker.admit(partition)
        try:
            return await fetch(partition)
        except Refused as refused:
            self._database.breaker.record(partition, refused.__cause__)
            raise

    def of(self, key: int) -> int:
        """The id of a player's partition."""
        return self.ids[bisect_right(self._bounds, key)]

    def among(self, keys: Iterable[int]) -> set[int]:
        """The partitions that hold any of these players."""
        return set(map(self.of, keys)) if self._bounds else {self.ids[0]}


def others_may_answer(refused: Refused) -> bool:
    """Whether another partition is worth asking. With no connection to the database, none is."""
    return not isinstance(refused.__cause__, PoolTimeout | PoolClosed)
