"""The short way to a handler, for the routes that carry a game's traffic.

Litestar still routes and documents them. What this skips is its per-request argument and response machinery,
which costs about as much as deciding and storing a command.
"""

from typing import Any

import msgspec
from litestar.types import ASGIApp, Receive, Scope, Send
from msgspec import Struct

from questledger.domain.refusals import Refusal
from questledger.entrypoints.http.bodies import MAX_BODY_BYTES, decoder_for, read_body
from questledger.entrypoints.http.problems import response_for
from questledger.entrypoints.http.state import services_of

_encode = msgspec.json.Encoder().encode
_JSON = (b"content-type", b"application/json")


class FastPath(Struct, frozen=True):
    """Middleware that takes the place of the rest of the route."""

    serve: ASGIApp

    def __call__(self, app: ASGIApp) -> ASGIApp:
        return self.serve


def fast_path(body: type | None = None, limit: int = MAX_BODY_BYTES) -> FastPath:
    """Middleware that admits the caller and calls the handler with `scope` and, if it takes a body, `data`."""
    decode = body and decoder_for(body)

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        caller = await services_of(scope).authenticator.authenticate(scope)
        handle: Any = scope["route_handler"].fn
        if decode:
            reply = await handle(scope, decode(await read_body(receive, caller.headers, limit)))
        else:
            reply = await handle(scope)
        if isinstance(reply, Refusal):
            await response_for(scope, reply).to_asgi_response(None, scope["app"].request_class(scope))(
                scope, receive, send
            )
            return
        headers = [_JSON, (b"x-request-id", caller.request_id.encode())]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": _encode(reply), "more_body": False})

    return FastPath(serve)
