"""What the generated methods call: commands go to a lane, and other requests are retried one by one."""

import asyncio
import random
import secrets
from collections.abc import Sequence
from itertools import count
from math import inf
from ssl import SSLContext
from types import NoneType
from typing import Any, Self, TypedDict, TypeVar, Unpack, cast
from zlib import crc32

from questledger_client.errors import QuestledgerError
from questledger_client.lanes import Command, Lane
from questledger_client.model import converter
from questledger_client.request import encode, present, request_of
from questledger_client.retries import Call, OnRetry
from questledger_client.transport import Transport

T = TypeVar("T")

_TOKEN_PREFIX = "qlp_"
_MAX_OTHER_REQUESTS = 64
# A publish plays forecasts, and an upload is as large as its file.
_SLOW_TIMEOUT_S = 600


class Options(TypedDict, total=False):
    """`timeout` bounds a try and `retry_for` a call, in seconds. Commands share `connections` connections.

    `on_retry(operation, arguments, error)` is told of each failed try that will be repeated.
    """

    timeout: float
    retry_for: float
    connections: int
    on_retry: OnRetry | None
    ssl: SSLContext | None


_DEFAULTS = Options(timeout=15, retry_for=60, connections=8, on_retry=None, ssl=None)


class Caller:
    """Makes calls on one event loop."""

    def __init__(self, url: str | Sequence[str], key: str, **options: Unpack[Options]) -> None:
        """`url` is one server or several of one database. `key` is an API key or a player token."""
        if unknown := options.keys() - _DEFAULTS.keys():
            raise TypeError(f"There is no option {unknown.pop()!r}. There are {', '.join(_DEFAULTS)}.")
        if not isinstance(key, str):
            raise TypeError(f"Give an API key or a player token as text, not {type(key).__name__}.")
        options = _DEFAULTS | options
        timeout, connections, on_retry = options["timeout"], options["connections"], options["on_retry"]
        if connections < 1:
            raise ValueError("`connections` must be at least 1.")
        self._transport = Transport([url] if isinstance(url, str) else url, key := key.strip(), options["ssl"])
        self._timeout, self._retry_for, self._on_retry = timeout, options["retry_for"], on_retry
        self._may_batch = not key.startswith(_TOKEN_PREFIX)
        self._lanes = [Lane(number, self._transport, timeout, on_retry) for number in range(connections)]
        # Negative, so that it is no lane of commands. Random, so that clients spread their reads over the servers.
        self._other_lane = -random.SystemRandom().randint(1, 2**16)
        self._other_requests = asyncio.Semaphore(_MAX_OTHER_REQUESTS)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._key_prefix, self._key_numbers = "", count()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Wait for the commands that were already made, and close the connections."""
        try:
            for lane in self._lanes:
                await lane.drain()
        finally:
            self._transport.close()

    def _running_loop(self) -> asyncio.AbstractEventLoop:
        loop = asyncio.get_running_loop()
        if self._loop is None:
            # Only now, so that processes forked from one with an unused client make different keys.
            self._loop, self._key_prefix = loop, secrets.token_urlsafe(12)
        if loop is not self._loop:
            raise RuntimeError("An AsyncClient works on one event loop. Make one for each loop, or use Client.")
        if self._transport.is_closed:
            raise RuntimeError("The client is closed.")
        return loop

    def _command(
        self, operation: str, route: str, fields: dict[str, Any], *, idempotent: bool = False
    ) -> asyncio.Future[Any]:
        loop, fields = self._running_loop(), present(fields)
        if not idempotent and "idempotency_key" not in fields:
            fields["idempotency_key"] = f"{self._key_prefix}{next(self._key_numbers):x}"
        command = Command(operation, fields, self._retry_for)
        if self._may_batch:
            command.encoded = encode({"type": operation, **fields})
        else:
            headers = {"idempotency-key": fields.get("idempotency_key")}
            command.request = request_of(route, fields | {"idempotency_key": None}, {}, headers)
        command.player_id = player_id = str(fields.get("player_id")).strip()
        command.answer = answer = loop.create_future()
        # A player keeps to one connection, and so to the server process that has them cached.
        self._lanes[crc32(player_id.encode()) % len(self._lanes)].submit(command)
        return answer

    async def _request(
        self,
        operation: str,
        route: str,
        returns: type[T],
        fields: dict[str, Any],
        *,
        query: dict[str, Any] | None = None,
        headers: dict[str, Any] | None = None,
        file: bytes | None = None,
        idempotent: bool = False,
        forever: bool = False,
    ) -> T:
        query = query or {}
        request = request_of(route, fields, query, headers or {}, file)
        call = Call(operation, present(fields | query), inf if forever else self._retry_for)
        call.idempotent = idempotent
        is_read, as_json = request.method == "GET", returns not in (bytes, str, NoneType)
        timeout = self._timeout + (query.get("wait") or 0) if is_read else max(self._timeout, _SLOW_TIMEOUT_S)
        while True:
            self._running_loop()
            try:
                async with self._other_requests:
                    server = self._transport.server_for(self._other_lane)
                    body = await self._transport.send(server, self._other_lane, request, timeout, as_json=as_json)
            except QuestledgerError as error:
                error.may_have_applied &= not is_read
                await asyncio.sleep(call.wait_after(error, self._on_retry))
            else:
                return cast(T, body.decode() if returns is str else converter(cast(Any, returns))(body))
