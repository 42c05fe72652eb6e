"""Export of a context as CSV or Parquet, in memory that does not grow with its size."""

import asyncio
import io
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import IO, Literal

import numpy as np

from questledger.adapters.files.spreadsheet import write_rows
from questledger.domain.outcomes.contexts import Column, Manifest
from questledger.domain.ports.outcomes import OutcomeContextStore

Format = Literal["csv", "parquet"]

_READ_VALUES = 2**22
_BLOCK_VALUES: dict[Format, int] = {"csv": 2**18, "parquet": 2**23}


async def export_context(
    store: OutcomeContextStore,
    manifest: Manifest,
    outcome_ids: Sequence[str],
    target: IO[bytes],
    file_format: Format,
    progress: Callable[[float], object] = lambda _: None,
) -> None:
    """Write stored outcomes as a table that imports to the same values."""
    # The store holds columns and a file holds rows, so the table is transposed on disk.
    with tempfile.TemporaryFile() as spill:
        places: dict[str, tuple[int, np.dtype]] = {}
        step = max(_READ_VALUES // manifest.worlds, 1)
        for start in range(0, len(outcome_ids), step):
            (columns,) = await store.get_columns([(manifest, outcome_ids[start : start + step])])
            for outcome_id, column in columns.items():
                places[outcome_id] = (spill.tell(), column.dtype)
                await asyncio.to_thread(spill.write, column.data)
            progress(len(places) / len(outcome_ids) / 4)
        blocks = _blocks(spill, places, manifest.worlds, _BLOCK_VALUES[file_format] // len(places) + 1, progress)
        await asyncio.to_thread(_write_csv if file_format == "csv" else _write_parquet, target, blocks)


def _blocks(
    spill: IO[bytes],
    places: Mapping[str, tuple[int, np.dtype]],
    worlds: int,
    size: int,
    progress: Callable[[float], object],
) -> Iterator[dict[str, Column]]:
    for start in range(0, worlds, size):
        count, block = min(size, worlds - start), {}
        for outcome_id, (offset, dtype) in places.items():
            spill.seek(offset + start * dtype.itemsize)
            block[outcome_id] = np.frombuffer(spill.read(count * dtype.itemsize), dtype)
        yield block
        progress((1 + 3 * (start + count) / worlds) / 4)


def _write_parquet(target: IO[bytes], blocks: Iterable[Mapping[str, Column]]) -> None:
    from questledger.adapters.files.parquet import write_parquet

    write_parquet(target, blocks)


def _write_csv(target: IO[bytes], blocks: Iterable[Mapping[str, Column]]) -> None:
    for index, block in enumerate(blocks):
        text = io.StringIO(newline="")
        if not index:
            write_rows(text, [block])
        # A missing value is written as nan, because a row of empty cells would be skipped on import.
        columns = ((each.view(np.uint8) if each.dtype.kind == "b" else each).tolist() for each in block.values())
        text.writelines(",".join(map(repr, row)) + "\r\n" for row in zip(*columns, strict=True))
        target.write(text.getvalue().encode())
