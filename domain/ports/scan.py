"""Reading the whole journal, player by player, and sharing that work among processes."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Protocol, TypeVar

from msgspec import Struct

from questledger.domain.ports.system import Progress

Query = TypeVar("Query")
Result = TypeVar("Result")
Query_contra = TypeVar("Query_contra", contravariant=True)
Result_co = TypeVar("Result_co", covariant=True)


class KeyRange(Struct, frozen=True, gc=False):
    """The players whose keys are above `after` and at most `through`, and how much they held when they were listed."""

    after: int
    through: int
    players: int
    entries: int


class ScanStore(Protocol):
    """Reads in short statements. The journal is append-only, so no snapshot has to be held."""

    async def count(self) -> int:
        """How many players there are, less the erased."""

    async def players(self, after: int, through: int, limit: int) -> list[tuple[int, str, int]]:
        """The key, id and latest seq of players in a range of keys, in key order. The erased are left out."""

    async def entries(self, after: tuple[int, int], through: int, limit: int) -> list[tuple[int, int, bytes]]:
        """The key, seq and body of entries after a (key, seq), in that order, cut short once they pass `PAGE_BYTES`."""


class Scan(Protocol[Query_contra, Result_co]):
    """A service whose work can be split by ranges of players."""

    async def prepare(self, query: Query_contra, /) -> Callable[[KeyRange], Awaitable[Result_co]]:
        """The function that gives one range's result. Each process calls this once."""


class ScanPool(Protocol):
    """Runs a scan, in processes of low priority if it is large."""

    async def run(
        self,
        service: type[Scan[Query, Result]],
        query: Query,
        ranges: Sequence[KeyRange],
        take: Callable[[Result], object],
        progress: Progress | None = None,
    ) -> None:
        """Give each range's result to `take`, in any order. The query and the results are pickled."""
