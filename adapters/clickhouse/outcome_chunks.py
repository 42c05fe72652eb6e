"""Outcome contexts in ClickHouse, for data past one machine."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from time import monotonic
from typing import Any, TypeVar

from clickhouse_connect.driver.client import Client
from clickhouse_connect.driver.exceptions import ClickHouseError

from questledger.adapters.clickhouse.connection import Address
from questledger.adapters.clickhouse.row_binary import decode_rows, encode_rows
from questledger.adapters.outcome_store.chunks import Chunk, Record
from questledger.adapters.statements import read_statements
from questledger.adapters.threads import Bulkhead
from questledger.domain.refusals import STORE_UNAVAILABLE

_SQL = read_statements("questledger.adapters.clickhouse", "outcomes")
_READ_THREADS, _WRITE_THREADS = 4, 2
READ_TIMEOUT_S = 5
WRITE_TIMEOUT_S = 120
# After a timeout, calls are refused at once for this long, so that waiting requests do not time out one by one.
_COOLDOWN_S = 2.0
# The size of the tables' deduplication window, and so the most tokens that can outlive their rows.
_MAX_TOKENS = 10_000
_T = TypeVar("_T")


class ClickHouseChunkStore:
    """A `ChunkStore` at `clickhouse[s]://user:password@host:port/database`, or `chdb:///folder` inside this process."""

    def __init__(self, url: str) -> None:
        self._address = Address(url, "outcomes")
        self._readers = Bulkhead("clickhouse-read", _READ_THREADS)
        self._writers = Bulkhead("clickhouse-write", _WRITE_THREADS)
        # By timeout. Each client's sockets time out with its calls, which frees the threads.
        self._clients: dict[int, Client] = {}
        self._connecting = {timeout_s: threading.Lock() for timeout_s in (READ_TIMEOUT_S, WRITE_TIMEOUT_S)}
        self._refusing_until = 0.0

    def close(self) -> None:
        """Close the connections. The next use opens others."""
        while self._clients:
            self._clients.popitem()[1].close()

    async def read(
        self, scope_ids: list[str], version: int, outcome_ids: list[str] | None, held: list[str], max_worlds: int
    ) -> Any:
        return await self._select(
            "read",
            (int, str, str, int, bytes),
            scope_ids=scope_ids,
            version=version,
            max_worlds=max_worlds,
            # An empty array has no type, and no id is empty.
            held=held or [""],
            outcome_ids=outcome_ids or [""],
            some=outcome_ids != [],
            all=outcome_ids is None,
        )

    async def revision(self) -> tuple[str, int]:
        ((revision, catalog_version),) = await self._select("revision", (str, int))
        return revision, catalog_version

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
        rows = [(publication, *record) for record in records]
        await self._insert_once("outcome_contexts", rows, publication, "last_publication")
        first = records[0]
        return bool(await self._select("is_published", (int,), scope_id=first.scope_id, context_id=first.context_id))

    async def remove(self, context_ids: list[str]) -> None:
        def remove(client: Client) -> None:
            for statement in ("remove_contexts", "remove_chunks"):
                client.command(_SQL[statement], {"context_ids": context_ids})

        await self._call(remove, slow=True)

    async def sweep(self, before: str) -> None:
        if rows := await self._select("abandoned", (str,), slow=True, before=before):
            await self.remove([context_id for (context_id,) in rows])

    async def templates(self) -> tuple[int, bytes]:
        return next(iter(await self._select("templates", (int, bytes), version=0)), (0, b"[]"))

    async def commit_templates(self, version: int, templates: bytes) -> bool:
        await self._insert_once("outcome_catalogs", [(version, templates)], version, "last_catalog")
        return await self._select("templates", (int, bytes), version=version) == [(version, templates)]

    async def _select(self, statement: str, types: Sequence[type], *, slow: bool = False, **values: Any) -> list[Any]:
        return await self._call(
            lambda client: decode_rows(client.raw_query(_SQL[statement], values, fmt="RowBinary"), types), slow=slow
        )

    async def _insert_once(self, table: str, rows: Sequence[Sequence[Any]], number: int, last: str) -> None:
        """Insert the rows unless another writer has stored that number. `last` reads the highest one stored.

        ClickHouse keeps a token after its rows are deleted. All writers try the same sequence of tokens, and stop as
        soon as the number is stored, so the first unused token still admits only one of them.
        """
        for attempt in range(_MAX_TOKENS + 1):
            ((stored,),) = await self._select(last, (int,))
            if stored >= number:
                return
            await self._insert(table, rows, f"n{number}.{attempt}" if attempt else f"n{number}")

    async def _insert(self, table: str, rows: Sequence[Sequence[Any]], token: str | None = None) -> None:
        settings = {"insert_deduplicate": 1, "insert_deduplication_token": token} if token else {}
        await self._call(lambda client: client.raw_insert(table, None, encode_rows(rows), settings, "RowBinary"), True)

    async def _call(self, work: Callable[[Client], _T], slow: bool) -> _T:
        if monotonic() < self._refusing_until:
            raise STORE_UNAVAILABLE("ClickHouse has stopped answering.")
        # chdb has one connection, whose first use loads the whole engine.
        timeout_s = WRITE_TIMEOUT_S if slow or self._address.is_embedded else READ_TIMEOUT_S
        try:
            async with asyncio.timeout(timeout_s):
                return await (self._writers if slow else self._readers).run(lambda: work(self._connected(timeout_s)))
        except TimeoutError as error:
            self._refusing_until = monotonic() + _COOLDOWN_S
            raise STORE_UNAVAILABLE(f"ClickHouse did not answer within {timeout_s} s.") from error
        except ClickHouseError as error:
            cause = str(error).partition("\n")[0][:300]
            raise STORE_UNAVAILABLE(f"ClickHouse failed: {cause}") from error

    def _connected(self, timeout_s: int = WRITE_TIMEOUT_S) -> Client:
        with self._connecting[timeout_s]:
            if timeout_s not in self._clients:
                # Its sockets time out just after the caller has, so that a hang is reported as one.
                client = self._address.connect(timeout_s + 1)
                for statement in ("create_contexts", "create_chunks", "create_catalogs"):
                    client.command(_SQL[statement])
                self._clients[timeout_s] = client
            return self._clients[timeout_s]
