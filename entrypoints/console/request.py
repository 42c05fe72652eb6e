"""One request to the console: who made it, whether it may be served, and the page that answers it."""

import hmac
import re
from collections.abc import AsyncGenerator, Hashable, Mapping, Sequence
from hashlib import blake2b
from typing import Any, Generic, TypeVar, cast
from urllib.parse import urlencode

import msgspec
from cachetools import LRUCache
from jinja2 import Environment
from litestar import Request, Response
from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler
from litestar.params import URLEncodedBody
from msgspec import Struct

from questledger.domain.ports.ledger import DatabaseIdentity
from questledger.domain.refusals import INVALID_REQUEST, RefusalCode, RefusalKind, Refused
from questledger.domain.services.access.policy import may
from questledger.entrypoints.console import notices
from questledger.entrypoints.console.mount import ROOT
from questledger.entrypoints.console.notices import Notice
from questledger.entrypoints.console.sessions import Sessions
from questledger.entrypoints.http.authentication import Caller, request_id_of
from questledger.entrypoints.http.bodies import MAX_BODY_BYTES
from questledger.entrypoints.http.problems import handle_exception
from questledger.entrypoints.http.state import Application

CROSS_SITE_REQUEST = RefusalCode("cross_site_request", RefusalKind.FORBIDDEN)

# Besides an action of the policy, a route may ask for one of these.
ANYONE, ANY_ROLE = "(anyone)", "(any role)"

# Names a role, only so that an error page can draw its menu when the session cannot be read.
MENU_COOKIE = "questledger_menu"

DATABASE_DOWN = "The database is not answering. Wait a moment, then try again."
_FIELD_LABELS = {
    "correlation_id": "The ticket",
    "current": "Progress",
    "standing": "The standing",
    "url": "The URL",
    "key": "The name",
}
# What msgspec's messages mean to someone who filled in a form.
_FAULTS = (
    (r"`int` >= (-?\d+)", "must be at least {:,}"),
    (r"`int` <= (-?\d+)", "must be at most {:,}"),
    (r"length <= (\d+)", "must be at most {:,} characters long"),
    (r"matching regex", "must not hold control characters"),
)

Form = URLEncodedBody[dict[str, str]]
Item = TypeVar("Item")


class SignedOut(Exception):
    """The request has no session in force. `return_to` is where to go after signing in, if the route says."""

    def __init__(self, return_to: str | None = None) -> None:
        self.return_to = return_to


class ConsoleApplication(Application):
    """The console's application, which shares the services of the API."""

    templates: Environment
    # What is slow to work out from a version or a draft. Neither ever changes.
    pack_cache: LRUCache[Hashable, Any]


class ConsoleRequest(Request[Caller, Any, Any]):
    """A request, with helpers to render a page or redirect."""

    @property
    def app(self) -> ConsoleApplication:
        """The console's application."""
        return cast(ConsoleApplication, self.scope["app"])

    @property
    def caller(self) -> Caller | None:
        """Who is signed in."""
        caller: Caller | None = self.scope.get("user")
        return caller

    @property
    def is_htmx(self) -> bool:
        """Whether the reply goes into a page that is already open."""
        return "hx-request" in self.headers

    @property
    def form_token(self) -> str:
        """The CSRF token of this session's forms."""
        return blake2b(self.scope["state"].get("token", "").encode(), digest_size=16, person=b"form").hexdigest()

    async def stream(self) -> AsyncGenerator[bytes, None]:
        """The body, under the same deadline and memory limit as the API's."""
        limit = self.route_handler.resolve_request_max_body_size() or MAX_BODY_BYTES
        yield await self.app.services.bodies.read(self.receive, dict(self.scope["headers"]), limit)
        yield b""

    async def cookie_name(self) -> str:
        """Cookies ignore the port, so each database has a name of its own."""
        identity: DatabaseIdentity = await self.app.services.container.get(DatabaseIdentity)
        return f"questledger_{blake2b(key=identity.secret, digest_size=4, person=b'cookie').hexdigest()}"

    def may(self, *actions: str) -> bool:
        """Whether the policy allows all of these."""
        return all(self.caller and may(self.caller.principal.role, action) for action in actions)

    def offers(self, action: str) -> bool:
        """Whether the menu leads to an action."""
        return may(self.caller.principal.role if self.caller else self.cookies.get(MENU_COOKIE, ""), action)

    def require(self, *actions: str) -> None:
        """Refuse unless the policy allows all of these."""
        for action in actions:
            if denial := self.user.principal.authorize(action):
                raise denial

    def with_query(self, **changes: object) -> str:
        """This page's query string, with these parameters replaced."""
        return "?" + query_of(dict(self.query_params) | changes)

    def page(self, name: str, status: int = 200, /, **context: Any) -> Response[str]:
        """A template as the reply. htmx would report any other status than 200 as a fault of the page."""
        notice = None if self.is_htmx else notices.notice_in(self.cookies.get(notices.COOKIE, ""))
        text = self.app.templates.get_template(f"{name}.html").render(context, request=self, notice=notice)
        response = Response(text, status_code=200 if self.is_htmx else status, media_type="text/html")
        if notice:
            response.delete_cookie(notices.COOKIE, path=ROOT)
        return response

    def redirect(self, url: str, notice: Notice | None = None) -> Response[str]:
        """Send the browser to another page, which shows the notice once."""
        status, header = (200, "hx-redirect") if self.is_htmx else (303, "location")
        response = Response("", status_code=status, headers={header: url}, media_type="text/html")
        if notice:
            response.set_cookie(notices.COOKIE, notice.as_cookie(), notices.LIFETIME_S, path=ROOT, httponly=True)
        return response

    def download(self, name: str, body: bytes, media_type: str) -> Response[bytes]:
        """A file to save. Its name must not come from a user."""
        return Response(body, media_type=media_type, headers={"content-disposition": f'attachment; filename="{name}"'})

    def problem(self, error: Exception) -> dict[str, Any]:
        """The API's problem details for an error, which is logged and counted as it would be there."""
        problem = msgspec.json.decode(handle_exception(self, error).content, type=dict[str, Any])
        return problem | {"detail": DATABASE_DOWN} if problem["status"] == 503 else problem

    def refused(self, name: str, refused: Refused, /, **context: Any) -> Response[str]:
        """The page of a form, with why it was refused."""
        problem = self.problem(refused)
        return self.page(name, problem["status"], error=problem["detail"], **context)


async def authorize_request(request: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler) -> None:
    """The guard of every route. Checks the session, the role, and a form's origin and CSRF token."""
    assert isinstance(request, ConsoleRequest)
    needs, posted = handler.opt["needs"], request.method == "POST"
    if needs != ANYONE:
        sessions: Sessions = await request.app.services.container.get(Sessions)
        token = request.cookies.get(await request.cookie_name(), "")
        if not (principal := await sessions.identify(token)):
            refill = handler.opt.get("refill")
            raise SignedOut(refill and refill(request.path_params, await request.form()))
        request.scope["user"] = Caller(principal.actor, request_id_of(request.scope), {}, principal)
        request.scope["state"]["token"] = token
        if needs != ANY_ROLE:
            request.require(needs)
    if posted and not _is_same_origin(request.headers):
        raise CROSS_SITE_REQUEST("This form was sent from another site, so nothing was done.")
    if posted and needs != ANYONE:
        sent = str((await request.form()).get("form_token", ""))
        if not hmac.compare_digest(sent.encode(), request.form_token.encode()):
            raise CROSS_SITE_REQUEST("This form is from another session, so nothing was done. Reload its page.")


def _is_same_origin(headers: Mapping[str, str]) -> bool:
    if site := headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    # Browsers leave that header out over plain HTTP, but still name the origin.
    origin = headers.get("origin")
    return origin is None or origin.partition("://")[2] in (headers.get("host"), headers.get("x-forwarded-host"))


def query_of(values: Mapping[str, object]) -> str:
    """A query string without the blank values."""
    return urlencode({name: value for name, value in values.items() if value is not None and value != ""})


def safe_redirect_url(url: str) -> str:
    """The URL if it is within the console, or else its first page. This prevents open redirects."""
    return url if url.isascii() and url.isprintable() and url.startswith(ROOT) else ROOT


def checked(values: object, kind: type[Item]) -> Item:
    """Form values as a type of the API, under the same limits."""
    try:
        return msgspec.convert(values, kind)
    except msgspec.ValidationError as error:
        raise INVALID_REQUEST(_in_words(str(error))) from error


def _in_words(error: str) -> str:
    field = found[1] if (found := re.search(r" - at `\$\.(\w+)", error)) else ""
    label = "An amount" if error.endswith("[...]`") else _FIELD_LABELS.get(field, "What you entered")
    for pattern, wording in _FAULTS:
        if found := re.search(pattern, error):
            return f"{label} {wording.format(*map(int, found.groups()))}."
    return f"{label} is not one of the choices. Reload the page, and try again."


def whole_number(text: str, label: str) -> int:
    """A number as someone typed it."""
    try:
        return int(text.replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        raise INVALID_REQUEST(f"{label} must be a whole number, such as 25, with no separators.") from None


def reason_in(form: Mapping[str, str]) -> str:
    """The reason that a form gives."""
    reason = form.get("reason", "").strip()
    if not reason or len(reason) > 1000 or "\0" in reason:
        raise INVALID_REQUEST("Give a reason of up to 1,000 characters. Whoever reads the record later will need it.")
    return reason


class NumberedPage(Struct, Generic[Item], frozen=True):
    """One numbered page of a list."""

    rows: Sequence[Item]
    number: int
    last: int
    total: int


def paginate(rows: Sequence[Item], number: int, size: int = 50) -> NumberedPage[Item]:
    """The page of this number, or the nearest that there is."""
    last = max(1, -(-len(rows) // size))
    number = min(max(number, 1), last)
    return NumberedPage(rows[(number - 1) * size : number * size], number, last, len(rows))
