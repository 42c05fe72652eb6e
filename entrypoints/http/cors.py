"""Lets pages of named origins call the API from a browser.

Litestar's CORS middleware sits inside the application, where the fast path would skip it.
"""

from collections.abc import Callable, Coroutine, Iterable
from functools import partial
from typing import Any
from urllib.parse import urlsplit

from litestar.types import Message, Receive, Send

_Serve = Callable[[Any, Receive, Send], Coroutine[Any, Any, None]]
_Headers = list[tuple[bytes, bytes]]

_DEFAULT_PORTS = {"http": 80, "https": 443}
_VARY = (b"vary", b"origin")
_EXPOSED = (b"access-control-expose-headers", b"etag, retry-after, x-request-id")
_PREFLIGHT = [
    (b"access-control-allow-methods", b"GET, POST"),
    (
        b"access-control-allow-headers",
        b"authorization, content-type, idempotency-key, if-none-match, last-event-id, x-request-id",
    ),
    (b"access-control-max-age", b"7200"),
]


def origin_of(written: str) -> str:
    """An origin as a browser sends it. Raises ValueError for anything else, a wildcard included."""
    url = urlsplit(written.strip().lower())
    has_more = url.path.strip("/") or url.query or url.fragment or "@" in url.netloc
    if not (url.scheme and url.hostname) or has_more or "*" in url.netloc:
        raise ValueError("An origin is a scheme and a host, with no path or wildcard, as in https://play.example.com.")
    host = f"[{url.hostname}]" if ":" in url.hostname else url.hostname.encode("idna").decode()
    port = "" if url.port in (None, _DEFAULT_PORTS.get(url.scheme)) else f":{url.port}"
    return f"{url.scheme}://{host}{port}"


class Cors:
    """Answers a named origin's preflight request, and adds the CORS headers to whatever else an application replies."""

    def __init__(self, app: _Serve, origins: Iterable[str]) -> None:
        self._app = app
        self._headers = {
            origin: [_VARY, (b"access-control-allow-origin", origin), _EXPOSED] for origin in map(str.encode, origins)
        }

    def __call__(self, scope: Any, receive: Receive, send: Send) -> Coroutine[Any, Any, None]:
        # The console has cookies, so no other origin may call it.
        if not scope.get("path", "").startswith("/v1/"):
            return self._app(scope, receive, send)
        headers = dict(scope["headers"])
        added = self._headers.get(headers.get(b"origin", b""))
        if added and scope["method"] == "OPTIONS" and b"access-control-request-method" in headers:
            return _answer_preflight(send, added)
        return self._app(scope, receive, partial(_send_with, added or [_VARY], send))


async def _answer_preflight(send: Send, headers: _Headers) -> None:
    await send({"type": "http.response.start", "status": 204, "headers": headers + _PREFLIGHT})
    await send({"type": "http.response.body", "body": b"", "more_body": False})


async def _send_with(headers: _Headers, send: Send, message: Message) -> None:
    if message["type"] == "http.response.start":
        message["headers"] = [*message["headers"], *headers]
    await send(message)
