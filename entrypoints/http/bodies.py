"""Request bodies: bounded in size, and decoded strictly."""

from collections.abc import AsyncIterator, Callable
from functools import cache
from typing import Any

import msgspec
from litestar import Request
from litestar.types import Receive

from questledger.domain.refusals import INVALID_REQUEST, Code, Fault

BODY_TOO_LARGE = Code("body_too_large", Fault.TOO_LARGE)

MAX_BODY_BYTES = 2**20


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
    return b"".join([chunk async for chunk in stream_body(receive, int(declared or 0), limit)])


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
