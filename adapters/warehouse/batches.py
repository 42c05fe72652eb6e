"""A batch of rows as Parquet, and a checkpoint as bytes."""

from collections.abc import Mapping
from datetime import datetime
from io import IOBase
from typing import Any, get_args

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json as pj
import pyarrow.parquet as pq
from msgspec.structs import fields

from questledger.adapters.serializers import Serializer
from questledger.domain.ports.warehouse import EXPORT_MISMATCH, Checkpoint
from questledger.domain.views.warehouse import SHARED_COLUMNS, TABLES, Rows

# Both are sizes before compression.
BATCH_BYTES = 64 * 2**20
_ROW_GROUP_BYTES = 4 * 2**20

_TYPES = {str: pa.string(), int: pa.int64(), datetime: pa.timestamp("us", "UTC")}
_CHECKPOINTS = Serializer(Checkpoint)
_to_lines = msgspec.json.Encoder().encode_lines
# These repeat too seldom to gain from a dictionary.
_UNIQUE = {"hash", "contract_instance_id", "event_id", "idempotency_key"}


def _field(name: str, kind: Any) -> Any:
    choices = get_args(kind)
    return pa.field(name, _TYPES[choices[0] if choices else kind], nullable=bool(choices))


_ROWS = {name: pa.schema(_field(each.name, each.type) for each in fields(row)) for name, row in TABLES.items()}
_SHARED = [_ROWS["entries"].field(name) for name in SHARED_COLUMNS]
SCHEMAS = {name: own if name == "entries" else pa.schema([*_SHARED, *own.remove(0)]) for name, own in _ROWS.items()}


class ParquetBatch:
    """The `BatchWriter`. It compresses rows as they come, a row group at a time."""

    def __init__(self, batch: int) -> None:
        self._batch = batch
        self._files = {name: _File(schema) for name, schema in SCHEMAS.items()}
        self._bytes = 0

    def add(self, rows: Rows) -> None:
        # By way of JSON, which is quick to write and which pyarrow parses without the interpreter's lock.
        texts = {name: _to_lines(own) for name in TABLES if (own := getattr(rows, name))}
        parts = {name: _parsed(lines, _ROWS[name]) for name, lines in texts.items()}
        for name, part in parts.items():
            columns = part.columns
            if name != "entries":
                columns[:1] = parts["entries"].select(SHARED_COLUMNS).take(part["entry"]).columns
            self._files[name].add(table := pa.Table.from_arrays(columns, schema=SCHEMAS[name]))
            self._bytes += table.get_total_buffer_size()

    def is_full(self) -> bool:
        return self._bytes >= BATCH_BYTES

    def files(self) -> dict[str, bytes]:
        return {name: file.finish() for name, file in self._files.items() if file.rows or self._batch == 1}


def _parsed(lines: bytes, schema: Any) -> Any:
    reading = pj.ReadOptions(use_threads=False, block_size=len(lines))
    return pj.read_json(pa.BufferReader(lines), reading, pj.ParseOptions(schema))


class _File:
    def __init__(self, schema: Any) -> None:
        self.rows = 0
        self._parts: list[Any] = []
        self._output = pa.BufferOutputStream()
        repeating = [name for name in schema.names if name not in _UNIQUE]
        self._writer = pq.ParquetWriter(self._output, schema, compression="zstd", use_dictionary=repeating)

    def add(self, part: Any) -> None:
        self.rows += len(part)
        self._parts.append(part)
        if sum(each.get_total_buffer_size() for each in self._parts) >= _ROW_GROUP_BYTES:
            self._flush()

    def finish(self) -> bytes:
        self._flush()
        self._writer.close()
        return bytes(self._output.getvalue())

    def _flush(self) -> None:
        if self._parts:
            self._writer.write_table(pa.concat_tables(self._parts))
            self._parts = []


class ErasedRows:
    """The rows of some players, each up to the seq of the notice of their erasure."""

    def __init__(self, erased: Mapping[str, int]) -> None:
        self._keys, self._seqs = pa.array(erased, pa.string()), pa.array(erased.values(), pa.int64())

    def are_in(self, file: IOBase) -> bool:
        """Whether a Parquet file has any. It reads only two columns."""
        table = pq.ParquetFile(file).read(["player_key", "seq"], use_threads=False)
        return len(self._without(table)) < len(table)

    def removed_from(self, content: bytes) -> bytes:
        """A Parquet file less these rows."""
        source = pq.ParquetFile(pa.BufferReader(content))
        target = _File(source.schema_arrow)
        for group in range(source.num_row_groups):
            target.add(self._without(source.read_row_group(group, use_threads=False)))
        return target.finish()

    def _without(self, table: Any) -> Any:
        notice_seqs = self._seqs.take(pc.index_in(table["player_key"], self._keys))
        return table.filter(pc.greater_equal(table["seq"], notice_seqs).fill_null(True))


def encode_checkpoint(checkpoint: Checkpoint) -> bytes:
    """The bytes to store."""
    return _CHECKPOINTS.encode(checkpoint)


def decode_checkpoint(stored: bytes) -> Checkpoint:
    """The checkpoint in stored bytes."""
    try:
        return _CHECKPOINTS.decode(stored)
    except ValueError as error:
        raise EXPORT_MISMATCH(
            f"The export's checkpoint cannot be read: {error}. Export to a new destination."
        ) from error
