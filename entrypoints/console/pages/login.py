"""Signing in and out."""

from dishka.integrations.litestar import FromDishka
from litestar import Response, get, post
from litestar.params import FromQuery

from questledger.domain.refusals import Refused
from questledger.entrypoints.console.mount import ROOT
from questledger.entrypoints.console.notices import Notice
from questledger.entrypoints.console.request import ANYONE, MENU_COOKIE, ConsoleRequest, Form, safe_redirect_url
from questledger.entrypoints.console.sessions import LIFETIME, Sessions


@get("/sign-in", needs=ANYONE)
async def show_sign_in(
    request: ConsoleRequest, sessions: FromDishka[Sessions], next: FromQuery[str] = ROOT, ticket: FromQuery[str] = ""
) -> Response[str]:
    """The form, or with a ticket, a session at once."""
    if await sessions.identify(request.cookies.get(await request.cookie_name(), "")):
        return request.redirect(safe_redirect_url(next))
    try:
        if ticket:
            return await _enter(request, sessions, await sessions.redeem(ticket), next)
    except Refused as refused:
        return request.refused("sign_in", refused, next=next)
    return request.page("sign_in", next=next)


@post("/sign-in", needs=ANYONE, request_max_body_size=2**14)
async def sign_in(request: ConsoleRequest, sessions: FromDishka[Sessions], data: Form) -> Response[str]:
    """Trade a key for a session, so that the browser never keeps the key."""
    after = data.get("next", ROOT)
    try:
        return await _enter(request, sessions, await sessions.sign_in(data.get("key", "")), after)
    except Refused as refused:
        return request.refused("sign_in", refused, next=after)


@post("/sign-out", needs=ANYONE)
async def sign_out(request: ConsoleRequest, sessions: FromDishka[Sessions]) -> Response[str]:
    """End this browser's session, from a page of any age. Only the form's origin is checked."""
    name, notice = await request.cookie_name(), Notice("You are signed out.")
    try:
        await sessions.sign_out(request.cookies.get(name, ""))
    except Refused:
        notice = Notice("This browser is signed out. The database did not answer, so its session will expire.", "warn")
    response = request.redirect(f"{ROOT}/sign-in", notice)
    for cookie in (name, MENU_COOKIE):
        response.delete_cookie(cookie, path=ROOT)
    return response


async def _enter(request: ConsoleRequest, sessions: Sessions, token: str, after: str) -> Response[str]:
    # Behind a proxy that ends TLS, only the headers tell.
    schemes = (request.scope["scheme"], request.headers.get("x-forwarded-proto", ""), request.headers.get("origin", ""))
    response = request.redirect(safe_redirect_url(after))
    principal = await sessions.identify(token)
    for name, value in ((await request.cookie_name(), token), (MENU_COOKIE, principal.role if principal else "")):
        response.set_cookie(
            name,
            value,
            max_age=int(LIFETIME.total_seconds()),
            path=ROOT,
            httponly=True,
            samesite="lax",
            secure=any(scheme.startswith("https") for scheme in schemes),
        )
    return response


ROUTES = [show_sign_in, sign_in, sign_out]
