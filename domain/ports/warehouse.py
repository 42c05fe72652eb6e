"""Where an export goes: a folder, an object store or ClickHouse."""

from collections.abc import Mapping
from typing import Protocol

from msgspec import Struct

from questledger.domain.ports.feed import START, Cursor
from questledger.domain.refusals import RefusalCode, RefusalKind
from questledger.domain.views.warehouse import Rows

EXPORT_FAILED = RefusalCode("export_failed", RefusalKind.UNAVAILABLE)
EXPORT_MISMATCH = RefusalCode("export_mismatch", RefusalKind.CONFLICT)


class Checkpoint(Struct, frozen=True):
    """How far an export has come, and the work that may still be undone. Each one has the next `version`.

    `files` holds the rows of batch number `batch`, by table. `erased` holds the public keys of players who must leave
    the tables, each with the seq of the notice.
    """

    version: int = 0
    batch: int = 0
    cursor: Cursor = START
    files: dict[str, bytes] = {}
    erased: dict[str, int] = {}


class BatchWriter(Protocol):
    """Collects the rows of one batch."""

    def add(self, rows: Rows) -> None:
        """Add rows to each table."""

    def is_full(self) -> bool:
        """Whether it holds as much as it should keep in memory."""

    def files(self) -> dict[str, bytes]:
        """Each table that has rows, as Parquet. The first batch has every table, so that each can be queried."""


class Warehouse(Protocol):
    """Four tables and a checkpoint. Any call may be repeated, and may race with the same call in another process."""

    def writer(self, batch: int) -> BatchWriter:
        """An empty batch with this number."""

    def checkpoint(self) -> Checkpoint:
        """The last checkpoint. Refuses a destination that has none, but has other data under the tables' names."""

    def commit(self, checkpoint: Checkpoint) -> bool:
        """Store a checkpoint in place of the version before it. False if another process got there first."""

    def publish(self, batch: int, table: str, file: bytes) -> None:
        """Add a batch to a table, whole, unless it has been added before."""

    def erase(self, erased: Mapping[str, int]) -> None:
        """Delete each of these players' rows that come before the seq given."""
