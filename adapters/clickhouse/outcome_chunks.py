"""Outcome contexts in ClickHouse, for data past one machine."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any, TypeVar
from urllib.parse import urlsplit

import clickhouse_connect
from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import ClickHouseError

from questledger.adapters.clickhouse.row_binary import decode_rows, encode_rows
from questledger.adapters.outcome_store.chunks import Chunk, Record
from questledger.domain.refusals import INVALID_REQUEST, STORE_UNAVAILABLE

_BLOCKS = (files(__package__) / "sql" / "outcomes.sql").read_text(encoding="utf-8").split("-- name: ")[1:]
_SQL = dict(block.strip().split("\n", 1) for block in _BLOCKS)
_INTERFACES = {"clickhouse": "http", "clickhouses": "https", "http": "http", "https": "https", "chdb": "chdb"}
_SETTINGS = {
    "max_query_size": 2**26,
    # An insert is atomic only while it is written at once, as a single block.
    "async_insert": 0,
    "min_insert_block_size_bytes": 2**40,
}
_T = TypeVar("_T")


class ClickHouseChunkStore:
    """A `Shelf` at `clickhouse[s]://user:password@host:port/database`, or `chdb:///folder` inside this process."""

    def __init__(self, url: str) -> None:
        self._url = url
        try:
            parts = urlsplit(url)
            _ = parts.port
        except ValueError as error:
            # The cause would quote part of the URL, which may be its password.
            raise INVALID_REQUEST("The outcomes URL has a bad host or port. Percent-encode any password.") from error
        self._interface = _INTERFACES.get(parts.scheme)
        if not self._interface:
            raise INVALID_REQUEST("The outcomes URL must start with clickhouse://, clickhouses:// or chdb://.")
        self._client: Client | None = None
        self._connecting = threading.Lock()

    def close(self) -> None:
        """Close the connection. The next use opens another."""
        with self._connecting:
            if self._client:
                self._client.close()
            self._client = None

    async def read(self, scope_ids: list[str], version: int, outcome_ids: list[str] | None, held: list[str]) -> Any:
        return await self._select(
            "read",
            (int, str, str, int, bytes),
            scope_ids=scope_ids,
            version=version,
            # An empty array has no type, and no id is empty.
            held=held or [""],
            outcome_ids=outcome_ids or [""],
            some=outcome_ids != [],
            all=outcome_ids is None,
        )

    async def chunks(self, columns: list[tuple[str, str]]) -> list[Chunk]:
        return await self._select("chunks", (str, str, int, bytes), columns=columns)

    async def manifests(self, season_id: str | None, version: int) -> list[tuple[str, bytes]]:
        return await self._select("manifests", (str, bytes), season_id=season_id or "", version=version)

    async def stage(self, chunks: list[Chunk]) -> None:
        await self._insert("outcome_chunks", chunks)

    async def latest(self, season_id: str, scope_ids: list[str]) -> tuple[int, list[str]]:
        # The number is read first: anything published in between makes the commit lose, as it should.
        ((publication,),) = await self._select("last_publication", (int,))
        rows = await self._select("latest", (str,), season_id=season_id, scope_ids=[season_id, *scope_ids])
        return publication, [manifest for (manifest,) in rows]

    async def commit(self, publication: int, records: list[Record]) -> bool:
        await self._insert("outcome_contexts", [(publication, *record) for record in records], publication)
        first = records[0]
        return bool(await self._select("is_published", (int,), scope_id=first.scope_id, context_id=first.context_id))

    async def remove(self, context_ids: list[str]) -> None:
        def remove(client: Client) -> None:
            for statement in ("remove_contexts", "remove_chunks"):
                client.command(_SQL[statement], {"context_ids": context_ids})

        await self._call(remove)

    async def sweep(self, before: str) -> None:
        if rows := await self._select("abandoned", (str,), before=before):
            await self.remove([context_id for (context_id,) in rows])

    async def templates(self) -> tuple[int, bytes]:
        return next(iter(await self._select("templates", (int, bytes), version=0)), (0, b"[]"))

    async def commit_templates(self, version: int, templates: bytes) -> bool:
        await self._insert("outcome_catalogs", [(version, templates)], version)
        return await self._select("templates", (int, bytes), version=version) == [(version, templates)]

    async def _select(self, statement: str, types: Sequence[type], **parameters: Any) -> list[Any]:
        return await self._call(
            lambda client: decode_rows(client.raw_query(_SQL[statement], parameters, fmt="RowBinary"), types)
        )

    async def _insert(self, table: str, rows: Sequence[Sequence[Any]], number: int | None = None) -> None:
        settings = {} if number is None else {"insert_deduplicate": 1, "insert_deduplication_token": f"n{number}"}
        await self._call(lambda client: client.raw_insert(table, None, encode_rows(rows), settings, "RowBinary"))

    async def _call(self, work: Callable[[Client], _T]) -> _T:
        try:
            return await asyncio.to_thread(lambda: work(self._connected()))
        except ClickHouseError as error:
            cause = str(error).partition("\n")[0][:300]
            raise STORE_UNAVAILABLE(f"ClickHouse did not do as asked: {cause}") from error

    def _connected(self) -> Client:
        with self._connecting:
            if self._client is None:
                # Without a session, one client can serve several threads at once.
                options: dict[str, Any] = {} if self._interface == "chdb" else {"autogenerate_session_id": False}
                client = clickhouse_connect.get_client(
                    dsn=self._url, interface=self._interface, settings=_SETTINGS, **options
                )
                for statement in ("create_contexts", "create_chunks", "create_catalogs"):
                    client.command(_SQL[statement])
                self._client = client
            return self._client
