"""The console's application: its routes, templates, assets and error pages."""

import re
from copy import deepcopy
from hashlib import blake2b
from pathlib import Path
from typing import Any

from cachetools import LRUCache
from dishka.integrations.litestar import inject
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from litestar import Litestar, Response, Router, get
from litestar.exceptions import NotFoundException, ValidationException
from litestar.params import FromPath

from questledger.adapters.forecasts import charts, tables
from questledger.adapters.text.timeline import headline_of
from questledger.entrypoints.console import findings, formatting, payouts, refusals
from questledger.entrypoints.console.mount import ROOT
from questledger.entrypoints.console.notices import Notice
from questledger.entrypoints.console.pages import (
    actions,
    backtests,
    content,
    contracts,
    drafts,
    forecasts,
    goals,
    grants,
    live,
    login,
    operations,
    overview,
    players,
    progress,
    top,
)
from questledger.entrypoints.console.request import (
    ANYONE,
    ConsoleApplication,
    ConsoleRequest,
    SignedOut,
    authorize_request,
)
from questledger.entrypoints.http.authentication import request_id_of
from questledger.entrypoints.http.bodies import MAX_BODY_BYTES
from questledger.entrypoints.http.state import Services

_AREAS = (
    login,
    overview,
    players,
    progress,
    contracts,
    actions,
    top,
    grants,
    goals,
    content,
    drafts,
    backtests,
    forecasts,
    live,
    operations,
)
ROUTES = [route for area in _AREAS for route in area.ROUTES]

_HERE = Path(__file__).parent
_ASSETS = {
    "console.css": ("text/css", (_HERE / "assets/console.css").read_bytes() + charts.CHART_STYLESHEET.read_bytes()),
    "console.js": ("text/javascript", (_HERE / "assets/console.js").read_bytes()),
    "htmx.min.js": ("text/javascript", (_HERE / "assets/vendor/htmx.min.js").read_bytes()),
    "graph.js": ("text/javascript", (_HERE / "assets/graph.js").read_bytes()),
    "dagre.min.js": ("text/javascript", (_HERE / "assets/vendor/dagre.min.js").read_bytes()),
    "icon.svg": ("image/svg+xml", (_HERE / "assets/icon.svg").read_bytes()),
}
_ASSET_URLS = {
    name: f"{ROOT}/assets/{name}?v={blake2b(body, digest_size=6).hexdigest()}" for name, (_, body) in _ASSETS.items()
}


@get("/assets/{name:str}", needs=ANYONE)
async def read_asset(name: FromPath[str]) -> Response[bytes]:
    """Its URL changes with its content, so a browser may keep it for good."""
    if name not in _ASSETS:
        raise NotFoundException
    media_type, body = _ASSETS[name]
    return Response(body, media_type=media_type, headers={"cache-control": "public, max-age=31536000, immutable"})


def create_console(services: Services) -> Litestar:
    """The console, on the services of a running API."""
    routes = [route(inject(route.fn)) for route in map(deepcopy, ROUTES)]
    console = ConsoleApplication(
        [Router(ROOT, route_handlers=[*routes, deepcopy(read_asset)])],
        guards=[authorize_request],
        request_class=ConsoleRequest,
        request_max_body_size=MAX_BODY_BYTES,
        exception_handlers={Exception: _error_page, SignedOut: _to_sign_in},
        openapi_config=None,
        logging_config=None,
    )
    console.services, console.templates, console.pack_cache = services, _templates(), LRUCache(8)
    return console


def _templates() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals |= {"assets": _ASSET_URLS, "words": formatting, "charts": charts, "tables": tables}
    templates.globals |= {"url": formatting.url, "player_url": formatting.player_url}
    templates.globals |= {"promised": payouts.promised, "why_refused": refusals.why_refused, "headline_of": headline_of}
    templates.globals |= {"readable": findings.readable, "is_earned": payouts.is_earned, "ROWS": actions.ROWS}
    templates.globals |= {"readable_shifts": findings.readable_shifts, "tables_of": map}
    templates.filters |= formatting.FILTERS
    return templates


def _to_sign_in(request: Any, error: Exception) -> Response[str]:
    assert isinstance(request, ConsoleRequest) and isinstance(error, SignedOut)
    if request.method == "GET" and not request.is_htmx:
        here = (request.scope["raw_path"].partition(b"?")[0] + b"?" + request.scope["query_string"]).decode("latin-1")
    else:
        here = ROOT + re.sub(r"^\w+://[^/]*", "", request.headers.get("referer", "")).removeprefix(ROOT)
    after = error.return_to or here.rstrip("?")
    lost = Notice("Your session had ended, so nothing was done. Sign in, and send the form again.", "warn")
    sign_in = formatting.url("/sign-in", next=None if after == ROOT else after)
    return request.redirect(sign_in, lost if request.method == "POST" else None)


def _error_page(request: Any, error: Exception) -> Response[str]:
    assert isinstance(request, ConsoleRequest)
    problem = request.problem(error)
    about = {"request_id": request_id_of(request.scope), "is_malformed": isinstance(error, ValidationException)}
    response = request.page("error", problem["status"], problem=problem, **about)
    # Whatever part of a page was asked for, the error takes the place of all of it.
    response.headers.update({"hx-retarget": "main", "hx-reselect": "main", "hx-reswap": "outerHTML"})
    return response
