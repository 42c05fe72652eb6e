"""The connection pool, which turns every loss of the database into one prompt refusal."""

import asyncio
import math
import re
import select
import socket
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from functools import partial
from time import monotonic
from typing import Any

import psycopg
from psycopg import AsyncConnection
from psycopg.errors import ReadOnlySqlTransaction, UndefinedFunction
from psycopg.pq import TransactionStatus
from psycopg_pool import AsyncConnectionPool, PoolClosed, PoolTimeout

from questledger.adapters.postgres import calls
from questledger.adapters.postgres.breaker import PartitionBreaker
from questledger.adapters.postgres.calls import Argument
from questledger.adapters.postgres.conninfo import cause_of, local_cluster, with_defaults
from questledger.adapters.postgres.disks import lack_of_space
from questledger.adapters.statements import read_statements
from questledger.domain.refusals import STORE_UNAVAILABLE, Refusal, Refused

Rows = list[tuple[Any, ...]]
Params = Sequence[Any] | Mapping[str, Any] | None

_WAIT_S = 1.5
_RECONNECT_S = 0.2
_SLOW_S = 0.5
_TICK_S = 0.25
_PROBE_S = 1.25
STATEMENT_S = 60.0
# Connection lost, resources spent, operator intervention, I/O failure, read-only server, idle transaction ended,
# lock timeout, and a function that a newer release has dropped.
_OUTAGE_STATES = ("08", "53", "57", "58", "25006", "25P03", "55P03", "42883")
# How Citus fails a statement whose table was distributed, or whose shard was moved or split, after it was planned.
# Most have no code of their own.
_SHARD_MOVED = re.compile(
    r"(for|of) shard \d+|shard for the given value|relation \S+_\d{6,}\S* does not exist|create distributed plan"
)


def is_outage(error: psycopg.Error) -> bool:
    """Whether the database is at fault rather than the statement."""
    if error.sqlstate is None:
        return isinstance(error, psycopg.OperationalError)
    return error.sqlstate.startswith(_OUTAGE_STATES) or bool(_SHARD_MOVED.search(error.diag.message_primary or ""))


load_statements = partial(read_statements, "questledger.adapters.postgres")
_SQL = load_statements("database")


class Database:
    """A pool of autocommit connections. An outage raises `store_unavailable`, whose `sent` says if work may be done."""

    def __init__(self, conninfo: str, *, max_connections: int = 10) -> None:
        self._conninfo = with_defaults(conninfo)
        self._folder = local_cluster(self._conninfo)
        self._connect_error: psycopg.Error | None = None
        self._connect_s = 0.0
        # The pool lends its connections in turn. One is kept from it, so that calls which follow each other skip the
        # pool's locks and reach a server process that is still in the processor's caches.
        self._spare: AsyncConnection | None = None
        self._waiting = 0
        self._borrowed_at: dict[AsyncConnection, float] = {}
        self._deadlines: dict[AsyncConnection, float] = {}
        self._aborted: set[AsyncConnection] = set()
        self._connecting: set[asyncio.Task[AsyncConnection]] = set()
        self._watcher: asyncio.Task[None] | None = None
        # Once set, it is the answer to every statement.
        self.refusal: Refusal | None = None
        self.breaker = PartitionBreaker(lambda part: self.fetch(_SQL["probe_partition"], (part,), deadline_s=_WAIT_S))
        self._pool: AsyncConnectionPool[AsyncConnection] = AsyncConnectionPool(
            # The pool calls only `connect` on this class.
            connection_class=type("Reconnecting", (AsyncConnection,), {"connect": self._connect}),
            min_size=min(2, max_connections),
            max_size=max_connections,
            timeout=_WAIT_S,
            open=False,
        )

    async def open(self) -> None:
        """Start connecting in the background; the database need not be up yet."""
        await self._pool.open()
        self._watcher = self._watcher or asyncio.create_task(self._watch())

    async def close(self) -> None:
        """Close every connection; those in use close when they are returned."""
        if self._watcher:
            self._watcher.cancel()
        for attempt in self._connecting:
            attempt.cancel()
        await self._pool.close()
        if spare := self._spare:
            self._spare = None
            await self._pool.putconn(spare)

    async def fetch_unprepared(self, sql: str, params: Params = None) -> Rows:
        """Like `fetch`, but planned afresh: a plan kept from when a table was empty would go on scanning it."""
        return await self.fetch(sql, params, prepare=False)

    async def wait_for_row(self, sql: str, params: Params) -> None:
        """Wait for the rest of a transaction that was seen in part. Citus commits one node after another."""
        deadline = monotonic() + _WAIT_S
        while not await self.fetch(sql, params):
            if monotonic() > deadline:
                raise STORE_UNAVAILABLE("a change has not yet committed on every node of the database", sent=False)
            await asyncio.sleep(0.02)

    async def call(self, function: str, arguments: Sequence[Argument], deadline_s: float = STATEMENT_S) -> Rows:
        """Call one of the write path's SQL functions, at most once, and return its rows.

        The first argument is the partition.
        """
        if self.breaker.unreachable:
            await self.breaker.admit(arguments[0])
        connection = await self._borrow()
        self._deadlines[connection] = self._borrowed_at[connection] + deadline_s
        try:
            return await calls.call(connection, function, arguments)
        except psycopg.Error as error:
            self.breaker.record(arguments[0], error)
            await self._refuse_if_outage(connection, error)
            raise
        finally:
            await self._give_back(connection)

    async def fetch(
        self, sql: str, params: Params = None, *, prepare: bool = True, deadline_s: float = STATEMENT_S
    ) -> Rows:
        """Run one statement, at most once, and return its rows: none if it is not a query."""
        connection = await self._borrow()
        self._deadlines[connection] = self._borrowed_at[connection] + deadline_s
        try:
            cursor = connection.cursor(binary=True)
            await cursor.execute(sql, params, prepare=prepare)
            return await cursor.fetchall() if cursor.rownumber is not None else []
        except psycopg.Error as error:
            await self._refuse_if_outage(connection, error)
            raise
        finally:
            await self._give_back(connection)

    @asynccontextmanager
    async def connection(self) -> AsyncIterator[AsyncConnection]:
        """Borrow a connection, for a transaction, a cursor or COPY."""
        connection = await self._borrow()
        try:
            yield connection
        except psycopg.Error as error:
            await self._refuse_if_outage(connection, error)
            raise
        finally:
            await self._give_back(connection)

    async def _borrow(self) -> AsyncConnection:
        if self.refusal:
            raise Refused(self.refusal)
        try:
            # An idle connection has input only if the server has closed it.
            while _has_input(connection := await self._take()):
                await connection.close()
                await self._pool.putconn(connection)
        except PoolClosed as error:
            raise STORE_UNAVAILABLE("the connections to the database are closed", sent=False) from error
        except PoolTimeout as error:
            failure = self._connect_error
            cause = cause_of(failure) if failure else f"no connection was ready within {_WAIT_S} s"
            if failure and self._folder:
                cause = lack_of_space(self._folder) or cause
            raise STORE_UNAVAILABLE(f"the database is unavailable: {cause}", sent=False) from error
        self._borrowed_at[connection] = monotonic()
        return connection

    async def _take(self) -> AsyncConnection:
        if spare := self._spare:
            self._spare = None
            return spare
        self._waiting += 1
        try:
            return await self._pool.getconn()
        finally:
            self._waiting -= 1

    async def _give_back(self, connection: AsyncConnection) -> None:
        del self._borrowed_at[connection]
        self._deadlines.pop(connection, None)
        self._aborted.discard(connection)
        is_idle = connection.pgconn.transaction_status == TransactionStatus.IDLE
        if is_idle and not (self._spare or self._waiting or self._pool.closed):
            self._spare = connection
        else:
            await self._pool.putconn(connection)

    async def _refuse_if_outage(self, connection: AsyncConnection, error: psycopg.Error) -> None:
        if not (connection.broken or is_outage(error)):
            return
        if isinstance(error, ReadOnlySqlTransaction):
            # After a failover, only a new connection can find the new primary.
            await connection.close()
        cause = "it has stopped answering" if connection in self._aborted else cause_of(error)
        if isinstance(error, UndefinedFunction):
            cause = f"it holds no ledger, or one of another release ({cause.split('(')[0].strip()} is missing)"
        raise STORE_UNAVAILABLE(f"the database is unavailable: {cause}", sent=True) from error

    async def _connect(self, *_: object) -> AsyncConnection:
        # The pool's own retries back off to minutes, and hide why they failed.
        while not self._pool.closed:
            started = monotonic()
            try:
                connection = await self._start_connecting(_SQL["start_session"])
            except psycopg.Error as error:
                self._connect_error = error
                await asyncio.sleep(_RECONNECT_S)
            else:
                self._connect_error = None
                self._connect_s = monotonic() - started
                return connection
        raise asyncio.CancelledError

    def _start_connecting(self, statement: str) -> asyncio.Task[AsyncConnection]:
        attempt = asyncio.create_task(_connect_and_run(self._conninfo, statement))
        self._connecting.add(attempt)
        attempt.add_done_callback(self._connecting.discard)
        return attempt

    async def _watch(self) -> None:
        # TCP timeouts miss a frozen server, and a pooler that has lost its own. A slow statement is given up before
        # its deadline only when a new connection gets no answer either.
        while True:
            await asyncio.sleep(_TICK_S)
            now = monotonic()
            slow = {each: at for each, at in self._borrowed_at.items() if now - at > _SLOW_S and _is_waiting(each)}
            if not slow:
                continue
            is_up = await self._answers()
            for connection, borrowed_at in slow.items():
                is_late = not is_up or self._deadlines.get(connection, math.inf) < monotonic()
                if is_late and self._borrowed_at.get(connection) == borrowed_at and _is_waiting(connection):
                    self._aborted.add(connection)
                    _abort(connection)
            if is_up:
                await asyncio.sleep(_SLOW_S)

    async def _answers(self) -> bool:
        probe = asyncio.create_task(self._probe())
        try:
            # Counted in event loop iterations, so that a stall of this process is not blamed on the database.
            for _ in range(25):
                await asyncio.wait([probe], timeout=(_PROBE_S + 2 * self._connect_s) / 25)
            return probe.done() and probe.result()
        finally:
            probe.cancel()

    async def _probe(self) -> bool:
        """Whether a new connection gets an answer. Its statement also ends a hung session that holds a partition."""
        try:
            await (await self._start_connecting(_SQL["probe"])).close()
        except psycopg.Error as error:
            # A server that refuses a connection because it has none to spare is alive. A pooler accepts the
            # connection and then fails its statement.
            return error.sqlstate is None or not is_outage(error)
        return True


async def _connect_and_run(conninfo: str, statement: str) -> AsyncConnection:
    """Connect, and run a statement whose first value is the server's process id."""
    connection = await AsyncConnection.connect(conninfo, autocommit=True)
    query = asyncio.create_task(connection.execute(statement))
    try:
        # Cancelling a statement waits on the server, which may be the very thing that hangs.
        cursor = await asyncio.shield(query)
    except BaseException:
        _abort(connection)
        await asyncio.gather(query, return_exceptions=True)
        await connection.close()
        raise
    # A pooler announces a process id of its own making, and may lose or mix up prepared statements.
    if (await cursor.fetchall())[0][0] != connection.info.backend_pid:
        connection.prepare_threshold = None
    return connection


def _abort(connection: AsyncConnection) -> None:
    with suppress(OSError, psycopg.Error), socket.socket(fileno=socket.dup(connection.fileno())) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)


def _has_input(connection: AsyncConnection) -> bool:
    poller = select.poll()
    poller.register(connection.pgconn.socket, select.POLLIN)
    return bool(poller.poll(0))


def _is_waiting(connection: AsyncConnection) -> bool:
    return connection.pgconn.transaction_status == TransactionStatus.ACTIVE and not _has_input(connection)
