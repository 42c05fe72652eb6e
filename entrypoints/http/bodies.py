"""Request bodies: bounded in size, and decoded strictly."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import msgspec
from litestar import Request
from litestar.types import Receive

from questledger.domain.refusals import INVALID_REQUEST, OVERLOADED, RefusalCode, RefusalKind

BODY_TOO_LARGE = RefusalCode("body_too_large", RefusalKind.TOO_LARGE)

MAX_BODY_BYTES = 2**20
MAX_ARRIVING_BYTES = 64 * 2**20
# Bodies up to this size are not counted, so that large ones cannot crowd out a game's ordinary commands.
_SMALL_BODY_BYTES = 2**16


class _BodyBudget:
    """The bytes of the large bodies that this process is reading."""

    def __init__(self) -> None:
        self._bytes = 0

    @contextmanager
    def room_for(self, size: int) -> Iterator[None]:
        if self._bytes + size > MAX_ARRIVING_BYTES:
            raise OVERLOADED("Too many large requests are arriving at once. Nothing was applied; try again shortly.")
        self._bytes += size
        try:
            yield
        finally:
            self._bytes -= size


_BUDGET = _BodyBudget()


async def stream_body(receive: Receive, declared: int, limit: int) -> AsyncIterator[bytes]:
    """A body as it arrives. One past the limit is refused unread, and one cut short because half may look whole."""
    received, more = 0, True
    while more and max(declared, received) <= limit:
        message = await receive()
        if message["type"] != "http.request":
            break
        yield (chunk := message.get("body", b""))
        received, more = received + len(chunk), message.get("more_body", False)
    if max(declared, received) > limit:
        raise BODY_TOO_LARGE(f"The body is larger than this route's limit of {limit:,} bytes.")
    if more or received < declared:
        raise INVALID_REQUEST("The connection closed before the body was complete.")


async def read_body(receive: Receive, headers: dict[bytes, bytes], limit: int) -> bytes:
    """The whole body."""
    declared = headers.get(b"content-length")
    if declared == b"0":
        return b""  # Asking the server for it would cost two thread switches.
    size = int(declared or 0)
    expected = size if declared or b"transfer-encoding" not in headers else min(limit, MAX_BODY_BYTES)
    with _BUDGET.room_for(expected) if _SMALL_BODY_BYTES < expected <= limit else nullcontext():
        return b"".join([chunk async for chunk in stream_body(receive, size, limit)])


@cache
def decoder_for(kind: Any) -> Callable[[bytes | msgspec.Raw], Any]:
    """Decodes JSON into a type, with no coercion. An empty body reads as `{}`."""
    decode = msgspec.json.Decoder(kind).decode

    def strictly(body: bytes | msgspec.Raw) -> Any:
        try:
            return decode(body or b"{}")
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise INVALID_REQUEST(explain(error)) from error
        except RecursionError as error:
            raise INVALID_REQUEST("The JSON is nested too deeply.") from error

    return strictly


def explain(error: Exception) -> str:
    """A decoder's complaint, with our patterns put in words."""
    cause, _, place = str(error).partition(" - at ")
    if cause.startswith("Expected `str` matching regex '^[^"):
        cause = "Text must not hold a NUL, nor an id any control character"
    return f"{cause} - at {place}" if place else cause


class StrictRequest(Request[Any, Any, Any]):
    """Gives ordinary handlers the same limits and strict `data`. Litestar's own would read "5" as 5."""

    async def body(self) -> bytes:
        state: dict[str, Any] = self.scope["state"]
        if "body" not in state:
            limit = self.route_handler.resolve_request_max_body_size() or MAX_BODY_BYTES
            state["body"] = await read_body(self.receive, dict(self.scope["headers"]), limit)
        # Litestar takes an empty body for missing `data`, where we read it as `{}`.
        return bytes(state["body"] or (b"{}" if "data" in self.route_handler.parsed_fn_signature.parameters else b""))

    async def json(self) -> Any:
        data = self.route_handler.parsed_fn_signature.parameters.get("data")
        return decoder_for(data.annotation if data else Any)(await self.body())
