"""Refuses the parts of a request that its route would ignore, as an unknown field of a body is refused."""

from collections import Counter
from urllib.parse import parse_qsl

from litestar import Litestar
from litestar.routes import HTTPRoute
from litestar.types import Receive, Scope

from questledger.domain.refusals import INVALID_REQUEST
from questledger.entrypoints.http.bodies import MAX_BODY_BYTES
from questledger.entrypoints.http.state import services_of


def record_inputs(app: Litestar) -> None:
    """Store what each handler and its dependencies take in its `opt`, for the checks below."""
    for route in app.routes:
        for handler, model in route.route_handler_map.values() if isinstance(route, HTTPRoute) else ():
            handler.opt["repeatable_by_name"] = {
                each.field_alias: each.is_sequence for each in model.expected_query_params
            }
            handler.opt["takes_body"] = "data" in model.expected_reserved_kwargs or "request_body" in handler.opt


async def check_inputs(scope: Scope, receive: Receive, headers: dict[bytes, bytes]) -> None:
    """Refuse query parameters or a body that the route does not take."""
    if scope["query_string"]:
        check_query(scope)
    if not scope["route_handler"].opt["takes_body"] and may_have_body(scope, headers):
        await check_no_body(scope, receive, headers)


def check_query(scope: Scope) -> None:
    """Refuse a query parameter that the route does not take, or a second value for one that takes a single value."""
    repeatable: dict[str, bool] = scope["route_handler"].opt["repeatable_by_name"]
    pairs = parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True)
    for name, count in Counter(name for name, _ in pairs).items():
        if name not in repeatable:
            known = ", ".join(f"`{each}`" for each in sorted(repeatable)) or "none"
            raise INVALID_REQUEST(f"Unknown query parameter `{name:.100}`. This route takes {known}.")
        if count > 1 and not repeatable[name]:
            raise INVALID_REQUEST(f"The query parameter `{name}` takes one value, and was given {count:,}.")


def may_have_body(scope: Scope, headers: dict[bytes, bytes]) -> bool:
    """Whether it is worth asking the server for a body. HTTP/2 needs no header to announce one."""
    return (
        b"content-length" in headers
        or b"transfer-encoding" in headers
        or (scope["http_version"] == "2" and scope.get("method") != "GET")
    )


async def check_no_body(scope: Scope, receive: Receive, headers: dict[bytes, bytes]) -> None:
    """Refuse a body. `{}` passes, since every route reads it as it reads no body."""
    body = await services_of(scope).bodies.read(receive, headers, MAX_BODY_BYTES)
    if body.translate(None, b" \t\r\n") not in (b"", b"{}"):
        raise INVALID_REQUEST("This route takes no body.")
