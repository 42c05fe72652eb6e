"""An export's tables in ClickHouse."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from clickhouse_connect.driver.exceptions import ClickHouseError

from questledger.adapters.clickhouse.connection import Address
from questledger.adapters.clickhouse.row_binary import decode_rows, encode_rows
from questledger.adapters.statements import read_statements
from questledger.adapters.warehouse.batches import SCHEMAS, ParquetBatch, decode_checkpoint, encode_checkpoint
from questledger.domain.ports.warehouse import EXPORT_FAILED, EXPORT_MISMATCH, Checkpoint

_SQL = read_statements("questledger.adapters.clickhouse", "warehouse")
_CHECKPOINTS = "export_checkpoint"
_COMMENT = "Written by questledger export"
_TYPES = {"string": "String", "int64": "Int64", "timestamp[us, tz=UTC]": "DateTime64(6, 'UTC')"}
_TIMEOUT_S = 3600
_KEYS_AT_ONCE = 2000
# A file is inserted as one block, so that it is whole and has one token.
_ONE_BLOCK = {"min_insert_block_size_rows": 2**30, "max_insert_block_size": 2**30, "insert_deduplicate": 1}
_WAIT = {"mutations_sync": 2}


class ClickHouseWarehouse:
    """The `Warehouse` in one database of one server."""

    def __init__(self, url: str) -> None:
        with _explained():
            self._client = Address(url, "ClickHouse").connect(_TIMEOUT_S)

    def close(self) -> None:
        """Close the connection."""
        self._client.close()

    def writer(self, batch: int) -> ParquetBatch:
        return ParquetBatch(batch)

    def checkpoint(self) -> Checkpoint:
        with _explained():
            found = self._client.query(_SQL["tables"], {"names": [*SCHEMAS, _CHECKPOINTS]}).result_rows
            tables = {name: rows for name, comment, rows in found if comment == _COMMENT}
            if others := [name for name, *_ in found if name not in tables]:
                raise EXPORT_MISMATCH(f"The database has a table `{others[0]}` of its own. Export to another database.")
            stored = self._stored() if _CHECKPOINTS in tables else None
            if stored is not None:
                # Tables are made before the first checkpoint, perhaps by another run since they were listed.
                if missing := [name for name in SCHEMAS if not self._client.command(f"EXISTS TABLE {name}")]:
                    raise EXPORT_MISMATCH(f"The table `{missing[0]}` is gone. Export to a new, empty database.")
                return decode_checkpoint(stored)
            if any(tables.values()):
                raise EXPORT_MISMATCH(f"The tables have rows but no `{_CHECKPOINTS}`. Export to a new, empty database.")
            self._create(_CHECKPOINTS, "version Int64, record String CODEC(NONE)", "version")
            for name, schema in SCHEMAS.items():
                self._create(name, ", ".join(map(_column, schema)), "recorded_at, player_key, seq")
            return Checkpoint()

    def commit(self, checkpoint: Checkpoint) -> bool:
        record = encode_checkpoint(checkpoint)
        with _explained():
            self._insert(_CHECKPOINTS, checkpoint.version, encode_rows([(checkpoint.version, record)]), "RowBinary")
            is_stored = self._stored() == record
            # Earlier checkpoints hold rows, perhaps of erased players.
            self._client.command(_SQL["drop_checkpoints"], {"version": checkpoint.version}, settings=_WAIT)
            return is_stored

    def publish(self, batch: int, table: str, file: bytes) -> None:
        with _explained():
            self._insert(table, batch, file, "Parquet")

    def erase(self, erased: Mapping[str, int]) -> None:
        keys = list(erased)
        with _explained():
            for start in range(0, len(keys), _KEYS_AT_ONCE):
                some = keys[start : start + _KEYS_AT_ONCE]
                for table in SCHEMAS:
                    values = {"table": table, "keys": some, "seqs": [erased[key] for key in some]}
                    self._client.command(_SQL["erase"], values, settings=_WAIT)

    def _create(self, table: str, columns: str, order: str) -> None:
        self._client.command(_SQL["create"].format(table=table, columns=columns, order=order, comment=_COMMENT))

    def _stored(self) -> bytes | None:
        rows = decode_rows(self._client.raw_query(_SQL["checkpoint"], fmt="RowBinary"), (bytes,))
        return rows[0][0] if rows else None

    def _insert(self, table: str, number: int, content: bytes, format_: str) -> None:
        self._client.raw_insert(
            table, None, content, _ONE_BLOCK | {"insert_deduplication_token": f"n{number}"}, format_
        )


def _column(field: Any) -> str:
    kind = _TYPES[str(field.type)]
    return f"{field.name} Nullable({kind})" if field.nullable else f"{field.name} {kind}"


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except ClickHouseError as error:
        cause = str(error).partition("\n")[0][:300]
        raise EXPORT_FAILED(f"ClickHouse failed: {cause}. Nothing is lost; run it again to go on.") from error
