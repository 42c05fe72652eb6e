"""A warehouse of Parquet files: a folder for each table, and in it a file for each batch."""

import re
from collections.abc import Mapping
from io import IOBase
from typing import Protocol

import pyarrow as pa

from questledger.adapters.warehouse.batches import ErasedRows, ParquetBatch, decode_checkpoint, encode_checkpoint
from questledger.domain.ports.warehouse import EXPORT_FAILED, EXPORT_MISMATCH, Checkpoint
from questledger.domain.views.warehouse import TABLES

# Query engines pass over a name that begins with an underscore.
CHECKPOINT = "_checkpoint"
_is_batch = re.compile(r"\w+/[0-9]{10}\.parquet").fullmatch


class FileStore(Protocol):
    """Files that are written whole, by compare-and-set."""

    def names(self, folder: str) -> list[str]:
        """The files in a folder, each with the folder in its name."""

    def open(self, name: str) -> IOBase:
        """A file, for reading parts of it."""

    def read(self, name: str) -> tuple[bytes, str] | None:
        """A file's content, and a tag that changes with it. None if there is no such file."""

    def write(self, name: str, content: bytes, tag: str | None) -> bool:
        """Write a file if it still has this tag or, given None, if it does not exist. Says whether it did."""


class FileWarehouse:
    """The `Warehouse` in a folder or an object store. It never deletes a file, so no slow run can bring one back."""

    def __init__(self, store: FileStore) -> None:
        self._store = store

    def writer(self, batch: int) -> ParquetBatch:
        return ParquetBatch(batch)

    def checkpoint(self) -> Checkpoint:
        if (stored := self._store.read(CHECKPOINT)) is None:
            if not (names := self._names()):
                return Checkpoint()
            # Another run may have begun since the first look.
            if (stored := self._store.read(CHECKPOINT)) is None:
                raise EXPORT_MISMATCH(
                    f"The destination has {names[0]} but no {CHECKPOINT}, so what it holds is unknown. "
                    "Export to a new, empty destination."
                )
        return decode_checkpoint(stored[0])

    def commit(self, checkpoint: Checkpoint) -> bool:
        stored, tag = self._store.read(CHECKPOINT) or (None, None)
        version = 0 if stored is None else decode_checkpoint(stored).version
        return checkpoint.version == version + 1 and self._store.write(CHECKPOINT, encode_checkpoint(checkpoint), tag)

    def publish(self, batch: int, table: str, file: bytes) -> None:
        self._store.write(f"{table}/{batch:010}.parquet", file, None)

    def erase(self, erased: Mapping[str, int]) -> None:
        rows = ErasedRows(erased)
        for name in filter(_is_batch, self._names()):
            try:
                with self._store.open(name) as file:
                    is_done = not rows.are_in(file)
                while not is_done and (stored := self._store.read(name)):
                    is_done = self._store.write(name, rows.removed_from(stored[0]), stored[1])
            except (pa.ArrowException, OSError) as error:
                raise EXPORT_FAILED(f"Erased players could not be removed from {name}: {error}") from error

    def _names(self) -> list[str]:
        return [name for table in TABLES for name in self._store.names(table)]
