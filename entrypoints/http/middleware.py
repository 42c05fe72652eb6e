"""What happens before the handler of an API route that is not on the fast path."""

from litestar.datastructures import MutableScopeHeaders
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from questledger.entrypoints.http.inputs import check_no_body, check_query, may_have_body
from questledger.entrypoints.http.state import services_of


def api_middleware(app: ASGIApp) -> ASGIApp:
    """Authenticate the caller, check the inputs, give `FromDishka` its container, and add `X-Request-Id`."""

    async def middleware(scope: Scope, receive: Receive, send: Send) -> None:
        services = services_of(scope)
        caller = await services.authenticator.authenticate(scope)
        if scope["query_string"]:
            check_query(scope)
        if not scope["route_handler"].opt["takes_body"] and may_have_body(scope, caller.headers):
            await check_no_body(scope, receive, caller.headers)
        scope["state"]["dishka_container"] = services.container

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableScopeHeaders.from_message(message)["x-request-id"] = caller.request_id
            await send(message)

        await app(scope, receive, send_with_id)

    return middleware
