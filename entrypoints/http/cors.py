"""Lets pages of named origins call the API from a browser.

Litestar's CORS middleware sits inside the application, where the fast path would skip it.
"""

from collections.abc import Set
from typing import Any
from urllib.parse import urlsplit

from litestar.types import ASGIApp, Message, Receive, Send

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


async def serve_with_cors(app: ASGIApp, origins: Set[bytes], scope: Any, receive: Receive, send: Send) -> None:
    """Answer a named origin's preflight request, or else add the CORS headers to whatever the application replies."""
    headers = dict(scope["headers"])
    added = [_VARY]
    if (origin := headers.get(b"origin", b"")) in origins:
        added += [(b"access-control-allow-origin", origin), _EXPOSED]
        if scope["method"] == "OPTIONS" and b"access-control-request-method" in headers:
            await send({"type": "http.response.start", "status": 204, "headers": added + _PREFLIGHT})
            await send({"type": "http.response.body", "body": b"", "more_body": False})
            return

    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *added]
        await send(message)

    await app(scope, receive, send_with_headers)
