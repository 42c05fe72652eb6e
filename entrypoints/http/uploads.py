"""Receives request bodies, under limits on size, time and memory."""

import asyncio
from collections.abc import AsyncIterator
from time import monotonic
from typing import Any

from litestar.types import Receive

from questledger.domain.refusals import INVALID_REQUEST, OVERLOADED, RefusalCode, RefusalKind, Refused
from questledger.entrypoints.settings import MAX_STALLED

BODY_TOO_LARGE = RefusalCode("body_too_large", RefusalKind.TOO_LARGE)
BODY_TIMEOUT = RefusalCode("body_timeout", RefusalKind.TIMED_OUT)

# A body may fall this far behind the minimum rate. Sending faster does not add to this margin.
READ_TIMEOUT_S = 10
MIN_BYTES_PER_S = 8 * 2**10
MAX_BUFFERED_BYTES = 64 * 2**20
_STALLED_AFTER_S = 1
_CHECK_EVERY_S = 0.25


class _Upload:
    """One body that is being received."""

    __slots__ = ("buffered", "declared", "limit", "more", "received", "refused", "since", "task", "time_left_s")
    since: float
    task: asyncio.Task[Any] | None

    def __init__(self, declared: int, limit: int) -> None:
        if declared > limit:
            raise _too_large(limit)
        self.declared, self.limit = declared, limit
        self.received = self.buffered = 0
        self.more = True
        self.time_left_s: float = READ_TIMEOUT_S
        self.refused: Refused | None = None


class BodyReader:
    """When memory runs short, it refuses the upload that has been silent longest, not the one that is arriving.

    One periodic check enforces every deadline, because a timer for each request would slow the fast path.
    """

    def __init__(self) -> None:
        # The uploads that wait for their next chunk, longest wait first.
        self._waiting: dict[_Upload, None] = {}
        self._buffered = 0

    async def read(self, receive: Receive, headers: dict[bytes, bytes], limit: int) -> bytes:
        """The whole body."""
        declared = headers.get(b"content-length")
        if declared == b"0":
            return b""  # Asking the server for it would cost two thread switches.
        upload = _Upload(int(declared or 0), limit)
        chunk = await self._next_chunk(upload, receive)
        if not upload.more:
            return chunk
        body = bytearray(chunk)
        try:
            while upload.more:
                self._reserve(upload, len(body))
                body += await self._next_chunk(upload, receive)
        finally:
            self._buffered -= upload.buffered
        return bytes(body)

    async def stream(self, receive: Receive, declared: int, limit: int) -> AsyncIterator[bytes]:
        """The body as it arrives. The time that the caller spends on a chunk does not count against the sender."""
        upload = _Upload(declared, limit)
        while upload.more:
            yield await self._next_chunk(upload, receive)

    async def enforce_deadlines(self) -> None:
        """Refuse the uploads that are too slow, until cancelled."""
        while True:
            await asyncio.sleep(_CHECK_EVERY_S)
            now = monotonic()
            for upload in list(self._waiting):
                if now - upload.since > upload.time_left_s:
                    self._refuse(upload, _too_slow())
                elif len(self._waiting) > MAX_STALLED and now - upload.since > _STALLED_AFTER_S:
                    self._refuse(upload, _displaced())

    async def _next_chunk(self, upload: _Upload, receive: Receive) -> bytes:
        upload.task, upload.since = asyncio.current_task(), monotonic()
        self._waiting[upload] = None
        try:
            message = await receive()
        except asyncio.CancelledError:
            if upload.refused and upload.task and not upload.task.uncancel():
                raise upload.refused from None
            raise
        finally:
            self._waiting.pop(upload, None)
        if message["type"] != "http.request":
            raise _cut_short()
        chunk, upload.more = message.get("body", b""), message.get("more_body", False)
        upload.received += len(chunk)
        if upload.received > upload.limit:
            raise _too_large(upload.limit)
        if upload.received == upload.declared > 0:
            # Granian announces the end in a message of its own, which would cost two more thread switches.
            upload.more = False
        elif upload.more:
            earned_s = len(chunk) / MIN_BYTES_PER_S - (monotonic() - upload.since)
            upload.time_left_s = min(READ_TIMEOUT_S, upload.time_left_s + earned_s)
            if upload.time_left_s < 0:
                raise _too_slow()
        elif upload.received < upload.declared:
            raise _cut_short()
        return chunk

    def _reserve(self, upload: _Upload, size: int) -> None:
        self._buffered += size - upload.buffered
        upload.buffered = size
        while self._buffered > MAX_BUFFERED_BYTES:
            self._refuse(next(each for each in self._waiting if each.buffered), _displaced())

    def _refuse(self, upload: _Upload, refused: Refused) -> None:
        del self._waiting[upload]
        self._buffered -= upload.buffered
        upload.buffered, upload.refused = 0, refused
        assert upload.task
        upload.task.cancel()


def _too_large(limit: int) -> Refused:
    return BODY_TOO_LARGE(f"The body is larger than this route's limit of {limit:,} bytes.")


def _too_slow() -> Refused:
    return BODY_TIMEOUT(
        f"The body paused for {READ_TIMEOUT_S} seconds, or arrived at under {MIN_BYTES_PER_S // 2**10} KiB a second. "
        "Nothing was applied."
    )


def _displaced() -> Refused:
    return OVERLOADED("Too many bodies are incomplete, and this one had paused longest. Nothing was applied; retry.")


def _cut_short() -> Refused:
    return INVALID_REQUEST("The connection closed before the body was complete.")
