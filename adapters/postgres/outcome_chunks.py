"""Outcome contexts in PostgreSQL: a row of packed bytes for each outcome."""

import asyncio
from contextlib import aclosing
from typing import Any

from questledger.adapters.outcome_store.chunks import Chunk, Record
from questledger.adapters.postgres.database import Database, Params, load_statements
from questledger.domain.outcomes.contexts import MAX_VERSION

_SQL = load_statements("outcomes")
# The pool is the ledger's too, and must never be drained by slow reads and imports.
_READ_CONNECTIONS = 2
_WRITE_CONNECTIONS = 1
_ROWS_PER_YIELD = 16
# Up to this many are read with a prepared statement. More are streamed, which cannot use one.
_FEW_COLUMNS = 16


class PostgresChunkStore:
    """A `ChunkStore` in the ledger's database. Each method is one statement, so no transaction stays open."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._reading = asyncio.Semaphore(_READ_CONNECTIONS)
        self._writing = asyncio.Semaphore(_WRITE_CONNECTIONS)

    async def read(
        self, scope_ids: list[str], version: int, outcome_ids: list[str] | None, held: list[str], max_worlds: int
    ) -> Any:
        versions = {"oldest": version, "newest": version or MAX_VERSION}
        params = {
            "scope_ids": scope_ids,
            "outcome_ids": outcome_ids,
            "held": held,
            "max_worlds": max_worlds,
            **versions,
        }
        many = outcome_ids is None or (len(scope_ids) - len(held)) * len(outcome_ids) > _FEW_COLUMNS
        return await (self._stream if many else self._read)("read", params)

    async def revision(self) -> tuple[str, int]:
        ((revision, catalog_version),) = await self._read("revision", None)
        return revision, catalog_version

    async def chunks(self, columns: list[tuple[str, str]]) -> list[Chunk]:
        return await (self._stream if len(columns) > _FEW_COLUMNS else self._read)("chunks", _arrays(columns))

    async def manifests(self, season_id: str | None, version: int) -> list[tuple[str, bytes]]:
        statement = "manifests_of_version" if version else "manifests"
        return await self._stream(statement, {"season_id": season_id, "version": version})

    async def stage(self, chunks: list[Chunk]) -> None:
        async with (
            self._writing,
            self._database.connection() as connection,
            connection.cursor().copy(_SQL["stage"]) as copy,
        ):
            copy.set_types(["text", "text", "integer", "bytea"])
            for chunk in chunks:
                await copy.write_row(chunk)

    async def latest(self, season_id: str, scope_ids: list[str]) -> tuple[int, list[str]]:
        ((publication, manifests),) = await self._read("latest", [season_id, [season_id, *scope_ids]])
        return publication, manifests

    async def commit(self, publication: int, records: list[Record]) -> bool:
        return await self._write("commit", [publication, *_arrays(records)])

    async def remove(self, context_ids: list[str]) -> None:
        await self._write("remove", {"context_ids": context_ids})
        await self._write("advance_revision", None)

    async def sweep(self, before: str) -> None:
        await self._write("sweep", [before])

    async def templates(self) -> tuple[int, bytes]:
        return next(iter(await self._read("templates", None)), (0, b"[]"))

    async def commit_templates(self, version: int, templates: bytes) -> bool:
        return await self._write("commit_templates", [version, templates])

    async def _read(self, statement: str, params: Params) -> list[Any]:
        async with self._reading, self._database.connection() as connection:
            cursor = await connection.cursor(binary=True).execute(_SQL[statement], params, prepare=True)
            return await cursor.fetchall()

    async def _stream(self, statement: str, params: Params) -> list[Any]:
        """Read row by row, so that the driver does not hold a second copy of the whole result."""
        rows = []
        async with (
            self._reading,
            self._database.connection() as connection,
            aclosing(connection.cursor(binary=True).stream(_SQL[statement], params)) as stream,  # type: ignore[type-var]
        ):
            async for row in stream:
                rows.append(row)
                # A row can be a megabyte, so other requests may run while a large result is copied.
                if len(rows) % _ROWS_PER_YIELD == 0:
                    await asyncio.sleep(0)
        return rows

    async def _write(self, statement: str, params: Params) -> bool:
        async with self._writing:
            return bool(await self._database.fetch(_SQL[statement], params))


def _arrays(rows: list[Any]) -> list[list[Any]]:
    return [list(column) for column in zip(*rows, strict=True)]
