"""A shorter call path for the routes that carry a game's traffic.

Litestar still declares and documents them. This skips its router, middleware, and argument and response handling,
which cost about as much as deciding and storing a command.
"""

from collections.abc import Callable, Coroutine, Sequence
from typing import Any

import msgspec
from litestar import Litestar, Response
from litestar.exceptions import ImproperlyConfiguredException
from litestar.handlers import HTTPRouteHandler
from litestar.routes import HTTPRoute
from litestar.types import ASGIApp, Receive, Scope, Send
from msgspec import Struct

from questledger.domain.refusals import Refusal
from questledger.entrypoints.http.bodies import MAX_BODY_BYTES
from questledger.entrypoints.http.cors import Cors
from questledger.entrypoints.http.inputs import check_no_body, check_query, may_have_body
from questledger.entrypoints.http.problems import handle_exception, response_for
from questledger.entrypoints.http.route_table import RouteTable
from questledger.entrypoints.http.state import Application, services_of

_encode = msgspec.json.Encoder().encode
_JSON = (b"content-type", b"application/json")


class FastPath(Struct, frozen=True):
    """Middleware that replaces the rest of the route. `parameters` are those that it passes to the handler."""

    serve: ASGIApp
    parameters: tuple[str, ...]

    def __call__(self, app: ASGIApp) -> ASGIApp:
        return self.serve


def fast_path(decode: Callable[[bytes], Any] | None = None, limit: int = MAX_BODY_BYTES) -> FastPath:
    """Middleware that authenticates, then calls the handler with `scope` and, given `decode`, the body as `data`."""

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        services = services_of(scope)
        caller = await services.authenticator.authenticate(scope)
        if scope["query_string"]:
            check_query(scope)
        handle: Any = scope["route_handler"].fn
        if decode:
            reply = await handle(scope, decode(await services.bodies.read(receive, caller.headers, limit)))
        else:
            if may_have_body(scope, caller.headers):
                await check_no_body(scope, receive, caller.headers)
            reply = await handle(scope)
        if isinstance(reply, Refusal):
            await _respond(response_for(scope, reply), scope, receive, send)
            return
        headers = [_JSON, (b"x-request-id", caller.request_id.encode())]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": _encode(reply), "more_body": False})

    return FastPath(serve, ("scope", "data") if decode else ("scope",))


class FastApplication(Application):
    """Sends a request for a fast route straight to its `FastPath`."""

    fast_routes: RouteTable
    _cors: Cors | None = None

    def allow_origins(self, origins: Sequence[str]) -> None:
        """Let pages of these origins call the API."""
        self._cors = Cors(self._route, origins) if origins else None

    def __call__(self, scope: Any, receive: Any, send: Any) -> Coroutine[Any, Any, None]:
        return (self._cors or self._route)(scope, receive, send)

    async def _route(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http" or not (found := self.fast_routes.find(scope["method"], scope["path"])):
            await super().__call__(scope, receive, send)
            return
        scope["app"] = scope["litestar_app"] = self
        scope["route_handler"], scope["path_params"] = found
        try:
            await found[0].opt["fast_path"](scope, receive, send)
        except Exception as error:
            scope.setdefault("state", {})
            await _respond(handle_exception(self.request_class(scope), error), scope, receive, send)


async def _respond(response: Response[bytes], scope: Scope, receive: Receive, send: Send) -> None:
    await response.to_asgi_response(None, scope["app"].request_class(scope))(scope, receive, send)


def check_fast_paths(app: Litestar) -> None:
    """Fail if a fast route has anything that the fast path would skip, on the route itself or inherited."""
    for route in app.routes:
        for handler in route.route_handlers if isinstance(route, HTTPRoute) else ():
            if skipped := _skipped(app, handler):
                raise ImproperlyConfiguredException(
                    f"The route {handler.handler_name} uses the fast path, which would skip its {', '.join(skipped)}."
                )
            for each in handler.resolve_middleware():
                if isinstance(each, FastPath):
                    handler.opt["fast_path"] = each.serve


def _skipped(app: Litestar, handler: HTTPRouteHandler) -> list[str]:
    middleware = handler.resolve_middleware()
    fast = next((each for each in middleware if isinstance(each, FastPath)), None)
    if fast is None:
        return []
    built_in = (
        app.cors_config
        or app.before_send
        or app.after_exception
        or app.csrf_config
        or app.compression_config
        or app.allowed_hosts
        or handler.cache
    )
    after_request = any(layer.after_request for layer in handler.ownership_layers)
    features = {
        "guards": handler.resolve_guards(),
        "dependencies": handler.resolve_dependencies(),
        "middleware": len(middleware) > 1 or built_in,
        "parameters": tuple(handler.parsed_fn_signature.parameters) != fast.parameters
        or handler.resolve_layered_parameters(),
        "hooks": handler.resolve_before_request() or after_request or handler.resolve_after_response(),
        "background task": handler.background,
        "DTOs": handler.resolve_data_dto() or handler.resolve_return_dto(),
        "response headers": handler.resolve_response_headers() or handler.resolve_response_cookies(),
        "status code": handler.status_code != 200,
    }
    return [name for name, present in features.items() if present]
