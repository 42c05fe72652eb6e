"""Parquet files, through pyarrow. Import this module only where it is used: pyarrow is large."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from questledger.adapters.files.text import UNREADABLE_TABLE
from questledger.adapters.outcome_store.codec import MAX_CHUNK_WORLDS
from questledger.domain.outcomes.contexts import Column
from questledger.domain.outcomes.publication import Piece

_PANDAS_INDEX = "__index_level_"
_COLUMNS_AT_ONCE = 8


def parquet_pieces(path: Path, ignore: Collection[str], progress: Callable[[float], object]) -> Iterator[Piece]:
    """Read a few columns at a time, so that memory depends on neither the file's width nor its row groups."""
    try:
        with pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False) as file:
            names = _outcome_names(file.schema_arrow, ignore)
            total, done = max(len(names) * file.metadata.num_rows, 1), 0
            for start in range(0, len(names), _COLUMNS_AT_ONCE):
                group = names[start : start + _COLUMNS_AT_ONCE]
                for batch in file.iter_batches(MAX_CHUNK_WORLDS, columns=group, use_threads=False):
                    yield from ((name, _numbers(batch.column(name))) for name in group)
                    done += len(group) * batch.num_rows
                    progress(done / total)
    except (pa.ArrowException, UnicodeDecodeError) as error:
        raise UNREADABLE_TABLE(f"It is not a whole Parquet file: {error}") from error
    finally:
        pa.default_memory_pool().release_unused()


def write_parquet(target: IO[bytes], blocks: Iterable[Mapping[str, Column]]) -> None:
    """Write each block of worlds as a row group. Missing values become nulls."""
    tables = (pa.table({name: pa.array(each, from_pandas=True) for name, each in block.items()}) for block in blocks)
    first = next(tables)
    with pq.ParquetWriter(target, first.schema, compression="zstd") as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def _outcome_names(schema: Any, ignore: Collection[str]) -> list[str]:
    names: dict[str, None] = {}
    kinds = (pa.types.is_boolean, pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_null)
    for field in schema:
        if field.name in ignore or field.name.startswith(_PANDAS_INDEX):
            continue
        if field.name in names:
            raise UNREADABLE_TABLE(f"It names the column {field.name!r} twice.", column=field.name)
        if not any(is_kind(field.type) for is_kind in kinds):
            raise UNREADABLE_TABLE(
                f"The column {field.name!r} holds {field.type}. If it is not an outcome, pass its name as `ignore`.",
                column=field.name,
            )
        names[field.name] = None
    return list(names)


def _numbers(array: Any) -> Column:
    if pa.types.is_null(array.type):
        return np.full(len(array), np.nan)
    if pa.types.is_decimal(array.type):
        # By way of text, because the direct cast is not always the nearest double.
        array = array.cast(pa.string()).cast(pa.float64())
    # The buffers are read directly: `to_numpy` imports pandas wherever it is installed.
    validity, data = array.buffers()
    rows = slice(array.offset, array.offset + len(array))
    if pa.types.is_boolean(array.type):
        values = _bits(data)[rows]
    else:
        kind = "f" if pa.types.is_floating(array.type) else "i" if pa.types.is_signed_integer(array.type) else "u"
        values = np.frombuffer(data, f"{kind}{array.type.byte_width}", rows.stop)[rows]
    if not array.null_count:
        return values
    present = _bits(validity)[rows]
    return np.ma.array(np.where(present, values, 0), mask=~present)


def _bits(buffer: Any) -> Column:
    return np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little").view(np.bool_)
