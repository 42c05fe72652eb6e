"""One HTTP/1.1 connection. A general HTTP library would cost more for each request than the server does."""

import asyncio
import ssl
from typing import Self
from urllib.parse import SplitResult

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser

_READ_BYTES = 2**18


class Connection:
    """Sends a request, then reads its reply whole or in parts. Every failure is an `OSError`."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._parser = HttpResponseParser(self)
        self._parts: list[bytes] = []
        self._keep_alive = self._is_complete = False
        self.status = 0
        self.headers: dict[bytes, bytes] = {}

    @classmethod
    async def open(cls, url: SplitResult, context: ssl.SSLContext | None) -> Self:
        """Connect, with TLS if there is a context."""
        port = url.port or (443 if context else 80)
        return cls(*await asyncio.open_connection(url.hostname, port, ssl=context, limit=_READ_BYTES))

    def is_reusable(self) -> bool:
        """Whether it can take another request."""
        return self._is_complete and self._keep_alive and not (self._reader.at_eof() or self._writer.is_closing())

    def close(self) -> None:
        """Close at once."""
        self._writer.transport.abort()

    async def send(self, request: bytes) -> None:
        """Send a request, and wait for the reply's status and headers."""
        self.status, self._is_complete = 0, False
        self._writer.write(request)
        while self.status < 200:
            await self._receive()

    async def read_part(self) -> bytes:
        """What has arrived of the body since the last call. Empty at its end."""
        while not (self._parts or self._is_complete):
            await self._receive()
        parts, self._parts = self._parts, []
        return b"".join(parts)

    async def read(self) -> bytes:
        """The whole body."""
        while not self._is_complete:
            await self._receive()
        return await self.read_part()

    async def _receive(self) -> None:
        if data := await self._reader.read(_READ_BYTES):
            try:
                self._parser.feed_data(data)
            except (HttpParserError, HttpParserUpgrade) as error:
                raise ConnectionError(f"the reply is not HTTP: {error}") from error
        elif self.status >= 200 and not self.headers.keys() & {b"content-length", b"transfer-encoding"}:
            self._is_complete = True
        else:
            raise ConnectionError("the connection was closed")

    # The parser calls these.

    def on_message_begin(self) -> None:
        self.headers = {}

    def on_header(self, name: bytes, value: bytes) -> None:
        self.headers[name.lower()] = value

    def on_headers_complete(self) -> None:
        self.status, self._keep_alive = self._parser.get_status_code(), self._parser.should_keep_alive()

    def on_body(self, part: bytes) -> None:
        self._parts.append(part)

    def on_message_complete(self) -> None:
        self._is_complete = self.status >= 200
