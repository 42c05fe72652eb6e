"""Single tries of a request, on whichever server has not failed lately."""

import asyncio
import ssl
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from time import monotonic, time
from typing import Any
from urllib.parse import urlsplit

import msgspec

from questledger_client.connection import Connection
from questledger_client.errors import NoReply, QuestledgerError, error_of
from questledger_client.request import Request, header
from questledger_client.retries import is_temporary

_AVOID_FAILED_S = 30
_CONNECT_TIMEOUT_S = 3
_NOT_JSON = (msgspec.DecodeError, UnicodeDecodeError)


class Server:
    """One URL, and its idle connections by lane."""

    def __init__(self, url: str, key: str, context: ssl.SSLContext | None) -> None:
        self.url = parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
            raise ValueError("A server's URL is http:// or https://, a host, and perhaps a port and a path.")
        self.context = (context or ssl.create_default_context()) if parts.scheme == "https" else None
        self.idle = defaultdict[int, list[Connection]](list)
        self._avoid_until = 0.0
        self._prefix = parts.path.rstrip("/")
        self._headers = header("host", parts.netloc) + header("authorization", f"Bearer {key}")

    def avoid(self) -> None:
        """Prefer the other servers for a while."""
        self._avoid_until = monotonic() + _AVOID_FAILED_S

    def seconds_to_avoid(self, now: float) -> float:
        """Zero unless it has failed lately."""
        return max(self._avoid_until - now, 0)

    def encode(self, request: Request) -> bytes:
        """A request's bytes."""
        method, target, headers, body = request
        length = b"" if method == "GET" else b"content-length: %d\r\n" % len(body)
        line = f"{method} {self._prefix}{target} HTTP/1.1\r\n".encode()
        return b"".join((line, self._headers, headers, length, b"\r\n", body))


class Transport:
    """Each lane has its own first choice of server, and its own connections."""

    def __init__(self, urls: Sequence[str], key: str, context: ssl.SSLContext | None) -> None:
        if not urls:
            raise ValueError("Give at least one URL.")
        self._servers = [Server(url, key, context) for url in urls]
        self.is_closed = False

    def server_for(self, lane: int) -> Server:
        """The first server from the lane's own on that has not failed lately, or else the one that failed first."""
        at, now = lane % len(self._servers), monotonic()
        return min(self._servers[at:] + self._servers[:at], key=lambda server: server.seconds_to_avoid(now))

    async def send(self, server: Server, lane: int, request: Request, timeout: float, *, as_json: bool = True) -> Any:
        """The body of a successful reply. Raises `NoReply` or `Refused`."""
        connection = await self._connect(server, lane)
        try:
            async with asyncio.timeout(timeout):
                await connection.send(server.encode(request))
                body = await connection.read()
            _check(server, connection, body)
            return msgspec.json.decode(body) if as_json else body
        except (OSError, *_NOT_JSON) as error:
            raise _no_reply(server, error, was_sent=True) from error
        finally:
            if connection.is_reusable() and not self.is_closed:
                server.idle[lane].append(connection)
            else:
                connection.close()

    async def stream(self, lane: int, request: Request, timeout: float) -> AsyncGenerator[bytes, None]:
        """The parts of a successful reply's body, each within `timeout` of the last."""
        connection = await self._connect(server := self.server_for(lane), lane)
        try:
            async with asyncio.timeout(timeout):
                await connection.send(server.encode(request))
                if connection.status >= 300:
                    _check(server, connection, await connection.read())
            while part := await asyncio.wait_for(connection.read_part(), timeout):
                yield part
        except OSError as error:
            raise _no_reply(server, error, was_sent=True) from error
        finally:
            connection.close()

    def close(self) -> None:
        """Close the idle connections, and the others when their requests end."""
        self.is_closed = True
        for server in self._servers:
            while server.idle:
                for connection in server.idle.popitem()[1]:
                    connection.close()

    async def _connect(self, server: Server, lane: int) -> Connection:
        idle = server.idle[lane]
        while idle:
            if (connection := idle.pop()).is_reusable():
                return connection
            connection.close()
        try:
            async with asyncio.timeout(_CONNECT_TIMEOUT_S):
                return await Connection.open(server.url, server.context)
        except OSError as error:
            raise _no_reply(server, error, was_sent=False) from error


def _no_reply(server: Server, error: Exception, *, was_sent: bool) -> QuestledgerError:
    server.avoid()
    return NoReply(f"No reply from {server.url.netloc}: {str(error) or 'timed out'}", was_sent)


def _check(server: Server, connection: Connection, body: bytes) -> None:
    if connection.status >= 300:
        problem = None
        with suppress(*_NOT_JSON):
            problem = msgspec.json.decode(body)
        error = error_of(connection.status, problem, _seconds(connection.headers.get(b"retry-after", b"0")))
        if is_temporary(error):
            server.avoid()
        raise error


def _seconds(retry_after: bytes) -> float:
    with suppress(ValueError, OverflowError):
        if retry_after.isdigit():
            return float(retry_after)
        return max(parsedate_to_datetime(retry_after.decode()).timestamp() - time(), 0)
    return 0
