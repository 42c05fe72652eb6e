"""Calls an SQL function through libpq itself. A cursor's adaptation and waiting cost more than a small commit does."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any
from weakref import WeakKeyDictionary

from psycopg import AsyncConnection, errors
from psycopg.adapt import Transformer
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGconn, PGresult

# Bytes are sent in PostgreSQL's binary format, and anything else as text. The function's signature gives the types.
Argument = bytes | str | int | None


_prepared = WeakKeyDictionary[AsyncConnection, set[str]]()


async def call(connection: AsyncConnection, function: str, arguments: Sequence[Argument]) -> list[tuple[Any, ...]]:
    """The rows that the function returns."""
    result = await _execute(connection, function, arguments)
    if not result.ntuples:
        return []
    transformer = Transformer(connection)
    transformer.set_pgresult(result)
    return transformer.load_rows(0, result.ntuples, tuple)


async def _execute(connection: AsyncConnection, function: str, arguments: Sequence[Argument]) -> PGresult:
    pgconn, name, statement = connection.pgconn, function.encode(), _statement(function, len(arguments))
    formats = [isinstance(each, bytes) for each in arguments]
    values = [each if each is None or isinstance(each, bytes) else str(each).encode() for each in arguments]
    if connection.prepare_threshold is None:
        pgconn.send_query_params(statement, values, None, formats, Format.BINARY)
        return await _checked_result(pgconn)
    if function in (prepared := _prepared.setdefault(connection, set())):
        # psycopg drops all of a session's prepared statements after a rollback. The call has then not run.
        with suppress(errors.InvalidSqlStatementName):
            pgconn.send_query_prepared(name, values, formats, Format.BINARY)
            return await _checked_result(pgconn)
    pgconn.send_prepare(name, statement)
    await _checked_result(pgconn)
    prepared.add(function)
    pgconn.send_query_prepared(name, values, formats, Format.BINARY)
    return await _checked_result(pgconn)


@cache
def _statement(function: str, count: int) -> bytes:
    return f"SELECT * FROM {function}({', '.join(f'${n + 1}' for n in range(count))})".encode()


async def _checked_result(pgconn: PGconn) -> PGresult:
    if (result := await _last_result(pgconn)).status == ExecStatus.FATAL_ERROR:
        raise errors.error_from_result(result)
    return result


async def _last_result(pgconn: PGconn) -> PGresult:
    """Send what is queued, and read until the server is ready again. A commit is durable only then."""
    loop, descriptor, results = asyncio.get_running_loop(), pgconn.socket, list[PGresult]()
    while pgconn.flush():
        await _until(loop.add_writer, loop.remove_writer, descriptor)
    while True:
        while pgconn.is_busy():
            await _until(loop.add_reader, loop.remove_reader, descriptor)
            try:
                pgconn.consume_input()
            except errors.OperationalError:
                # The server's own error says more than the closed connection that follows it.
                if results and results[-1].status == ExecStatus.FATAL_ERROR:
                    return results[-1]
                raise
        if (result := pgconn.get_result()) is None:
            # The commit can still fail after the rows were sent, so the last result decides.
            return results[-1]
        results.append(result)


async def _until(add: Any, remove: Any, descriptor: int) -> None:
    ready = asyncio.get_running_loop().create_future()

    def wake() -> None:
        if not ready.done():
            ready.set_result(None)

    add(descriptor, wake)
    try:
        await ready
    finally:
        remove(descriptor)
