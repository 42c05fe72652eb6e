"""Mounts the console. A worker imports the rest of it only on its first console request."""

import asyncio

from litestar import Litestar, Router, asgi, get
from litestar.response import Redirect
from litestar.types import Message, Receive, Scope, Send

from questledger.entrypoints.http.state import Services, services_of

ROOT = "/console"

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    b"content-security-policy": POLICY.encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}


@get("/", include_in_schema=False)
async def open_console() -> Redirect:
    """Whoever opens the server's address in a browser is looking for the console."""
    return Redirect(ROOT)


def console_mount() -> Router:
    """Hands everything under /console to the console's own application, and leads there from the root."""
    loading: list[asyncio.Future[Litestar]] = []

    @asgi(ROOT, is_mount=True, copy_scope=True)
    async def console(scope: Scope, receive: Receive, send: Send) -> None:
        services = services_of(scope)
        if not loading:
            loading.append(asyncio.ensure_future(asyncio.to_thread(_load, services)))

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                own = dict(message["headers"])
                message["headers"] = [*message["headers"], *(each for each in _HEADERS.items() if each[0] not in own)]
            await send(message)

        scope["path"] = ROOT + scope["path"]
        scope["state"] = {"dishka_container": services.container}
        await (await asyncio.shield(loading[0]))(scope, receive, send_guarded)

    return Router("/", route_handlers=[console, open_console])


def _load(services: Services) -> Litestar:
    from questledger.entrypoints.console.app import create_console

    return create_console(services)
