"""Signing in and out."""

from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.params import FromQuery

from questledger.domain.refusals import Refused
from questledger.entrypoints.console.mount import ROOT
from questledger.entrypoints.console.request import ANY_ROLE, ANYONE, ConsoleRequest, Form, safe_redirect_url
from questledger.entrypoints.console.sessions import LIFETIME, Sessions


@get("/sign-in", needs=ANYONE)
async def show_sign_in(
    request: ConsoleRequest, sessions: FromDishka[Sessions], next: FromQuery[str] = ROOT, ticket: FromQuery[str] = ""
) -> Response[str]:
    """The form, or with a ticket, a session at once."""
    if await sessions.identify(request.cookies.get(await request.cookie_name(), "")):
        return request.redirect(safe_redirect_url(next, ROOT))
    try:
        if ticket:
            return await _enter(request, await sessions.redeem(ticket), next)
    except Refused as refused:
        return request.refused("sign_in", refused, next=next)
    return request.page("sign_in", next=next)


@post("/sign-in", needs=ANYONE, request_max_body_size=2**14)
async def sign_in(request: ConsoleRequest, sessions: FromDishka[Sessions], data: Form) -> Response[str]:
    """Trade a key for a session, so that the browser never keeps the key."""
    after = data.get("next", ROOT)
    try:
        return await _enter(request, await sessions.sign_in(data.get("key", "")), after)
    except Refused as refused:
        return request.refused("sign_in", refused, next=after)


@post("/sign-out", needs=ANY_ROLE)
async def sign_out(request: ConsoleRequest, sessions: FromDishka[Sessions]) -> Response[str]:
    """End the session."""
    name = await request.cookie_name()
    await sessions.sign_out(request.cookies[name])
    response = request.redirect(f"{ROOT}/sign-in")
    response.delete_cookie(name, path=ROOT)
    return response


async def _enter(request: ConsoleRequest, token: str, after: str) -> Response[str]:
    # Behind a proxy that ends TLS, only the headers tell.
    schemes = (request.scope["scheme"], request.headers.get("x-forwarded-proto", ""), request.headers.get("origin", ""))
    response = request.redirect(safe_redirect_url(after, ROOT))
    response.set_cookie(
        await request.cookie_name(),
        token,
        max_age=int(LIFETIME.total_seconds()),
        path=ROOT,
        httponly=True,
        samesite="lax",
        secure=any(scheme.startswith("https") for scheme in schemes),
    )
    return response


ROUTES = [show_sign_in, sign_in, sign_out]
