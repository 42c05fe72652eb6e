"""Calls an SQL function through libpq itself. A cursor's adaptation and waiting cost more than a small commit does."""

import asyncio
from collections.abc import Sequence
from functools import cache
from typing import Any

from psycopg import AsyncConnection, errors
from psycopg.adapt import Transformer
from psycopg.pq import ExecStatus, Format
from psycopg.pq.abc import PGconn, PGresult

# Bytes are sent in PostgreSQL's binary format, and anything else as text. The function's signature gives the types.
Argument = bytes | str | int | None


async def call(connection: AsyncConnection, function: str, arguments: Sequence[Argument]) -> list[tuple[Any, ...]]:
    """The rows that the function returns. It is not prepared, so it works the same through a pooler."""
    pgconn = connection.pgconn
    formats = [isinstance(each, bytes) for each in arguments]
    values = [each if each is None or isinstance(each, bytes) else str(each).encode() for each in arguments]
    pgconn.send_query_params(_statement(function, len(values)), values, None, formats, Format.BINARY)
    result = await _last_result(pgconn)
    if result.status != ExecStatus.TUPLES_OK:
        raise errors.error_from_result(result)
    if not result.ntuples:
        return []
    transformer = Transformer(connection)
    transformer.set_pgresult(result)
    return transformer.load_rows(0, result.ntuples, tuple)


@cache
def _statement(function: str, count: int) -> bytes:
    return f"SELECT * FROM {function}({', '.join(f'${n + 1}' for n in range(count))})".encode()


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
