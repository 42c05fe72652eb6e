"""What happens before the handler of an API route that is not on the fast path."""

from litestar.datastructures import MutableScopeHeaders
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from questledger.entrypoints.http.inputs import check_inputs
from questledger.entrypoints.http.state import services_of


def api_middleware(app: ASGIApp) -> ASGIApp:
    """Authenticate the caller, check the inputs, give `FromDishka` its container, and add `X-Request-Id`."""

    async def middleware(scope: Scope, receive: Receive, send: Send) -> None:
        services = services_of(scope)
        caller = await services.authenticator.authenticate(scope)
        await check_inputs(scope, receive, caller.headers)
        scope["state"]["dishka_container"] = services.container

        async def send_with_id(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableScopeHeaders.from_message(message)["x-request-id"] = caller.request_id
            await send(message)

        await app(scope, receive, send_with_id)

    return middleware
