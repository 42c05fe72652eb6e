"""Serves a player's stream as server-sent events.

Litestar's `ServerSentEvent` keeps a task group and several generators for each connection. This keeps one coroutine.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from litestar.types import Receive, Scope, Send

from questledger.domain.refusals import Refusal
from questledger.domain.services.delivery.event_ids import parse_event_id
from questledger.domain.services.delivery.streams import Reset, Stream, StreamEvent, Streams
from questledger.entrypoints.http.inputs import check_inputs
from questledger.entrypoints.http.problems import public_problem_of
from questledger.entrypoints.http.state import services_of
from questledger.entrypoints.shutdown import ShutdownSignal

MEDIA_TYPE = "text/event-stream"

_RECONNECT_MS = 1000
_HEADERS = [
    (b"content-type", MEDIA_TYPE.encode()),
    (b"cache-control", b"no-store"),
    # Tells nginx to pass each event on at once.
    (b"x-accel-buffering", b"no"),
]
_encode = msgspec.json.Encoder().encode


async def serve_stream(scope: Scope, receive: Receive, send: Send) -> None:
    """Answer with the stream, until it ends or its reader goes."""
    streams = await services_of(scope).container.get(Streams)
    peers = (await services_of(scope).container.get(ShutdownSignal)).stream_peers
    client = scope["client"] if scope["http_version"] != "2" else None
    peer = (client[0], int(client[1])) if client else ("", 0)
    stream = await _open(streams, scope, receive)
    try:
        peers.add(peer)
        await _send_head(scope, send, stream)
        _forget_request(scope)
        streams.attach(stream, partial(_send_events, send))
        # A server also reports a disconnection once the response is complete.
        while (await receive())["type"] != "http.disconnect":
            pass
    finally:
        peers.discard(peer)
        streams.close(stream)


async def _open(streams: Streams, scope: Scope, receive: Receive) -> Stream:
    caller = await services_of(scope).authenticator.authenticate(scope)
    await check_inputs(scope, receive, caller.headers)
    # A browser reconnects to the same URL, so the header is the later of the two.
    after = caller.headers.get(b"last-event-id", b"").decode("latin-1").strip()
    after = after or dict(parse_qsl(scope["query_string"].decode("latin-1"))).get("after", "")
    last_id = parse_event_id(after) if after else None
    return await streams.open(scope["path_params"]["player_id"], last_id, caller.principal)


async def _send_head(scope: Scope, send: Send, stream: Stream) -> None:
    headers = [*_HEADERS, (b"x-request-id", scope["user"].request_id.encode())]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    # An id without data is no event, but a reconnection resumes from it.
    opening = b"retry: %d\nid: %b\n\n" % (_RECONNECT_MS, str(stream.sent).encode())
    await send({"type": "http.response.body", "body": opening, "more_body": True})


def _forget_request(scope: Any) -> None:
    """Free what an open stream no longer needs, which is most of its memory. The rest is for logging a failure."""
    kept = {name: scope[name] for name in ("type", "method", "path", "app", "litestar_app", "state") if name in scope}
    scope.clear()
    scope.update(kept, headers=())


async def _send_events(send: Send, events: Sequence[StreamEvent]) -> None:
    body = b"".join(map(_format, events)) or b":\n\n"
    is_last = bool(events) and isinstance(events[-1], Refusal)
    await send({"type": "http.response.body", "body": body, "more_body": not is_last})


def _format(event: StreamEvent) -> bytes:
    if isinstance(event, Refusal):
        return b"event: end\ndata: %b\n\n" % _encode(public_problem_of(event))
    name = b"event: reset\n" if isinstance(event.data, Reset) else b""
    return b"%bid: %b\ndata: %b\n\n" % (name, str(event.id).encode(), _encode(event.data))
