"""The OpenAPI document, and Swagger UI for it. The page loads nothing from another host."""

import re
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import Any

from litestar import Request, Response, get
from litestar.datastructures import CacheControlHeader
from litestar.exceptions import NotFoundException
from litestar.openapi.plugins import SwaggerRenderPlugin
from litestar.params import FromPath

from questledger.entrypoints.http.reference import openapi_document

_MEDIA_TYPES = {
    "swagger-ui-bundle.js": "text/javascript",
    "swagger-ui-standalone-preset.js": "text/javascript",
    "swagger-ui.css": "text/css",
    "favicon-32x32.png": "image/png",
}
_SWAGGER_UI = SwaggerRenderPlugin(
    js_url="/docs/swagger-ui-bundle.js",
    standalone_preset_js_url="/docs/swagger-ui-standalone-preset.js",
    css_url="/docs/swagger-ui.css",
    favicon='<link rel="icon" href="/docs/favicon-32x32.png">',
)
# Examples of replies are long, and highlighting them again at each keystroke takes seconds.
_OPTIONS = b"syntaxHighlight: false, defaultModelsExpandDepth: 0,"
# People type keys into this page, so the browser is told to let it reach this server only.
_POLICY = (
    "default-src 'none'; script-src 'self' {hashes}; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_inline_scripts = re.compile(rb"<script[^>]*>([^<].*?)</script>", re.DOTALL).findall


@get("/openapi.json", include_in_schema=False)
async def read_openapi(request: Request[Any, Any, Any]) -> dict[str, Any]:
    """The OpenAPI document."""
    return openapi_document(request.app)


@get("/docs", include_in_schema=False)
async def read_reference(request: Request[Any, Any, Any]) -> Response[bytes]:
    """Swagger UI. The plugin's own route would show Litestar's document, which lacks the schemas of the bodies."""
    page = _SWAGGER_UI.render(request, openapi_document(request.app))
    page = page.replace(b"deepLinking: true,", b"deepLinking: true, " + _OPTIONS)
    hashes = " ".join(f"'sha256-{b64encode(sha256(each).digest()).decode()}'" for each in _inline_scripts(page))
    return Response(page, media_type="text/html", headers={"content-security-policy": _POLICY.format(hashes=hashes)})


@get("/docs/{name:str}", include_in_schema=False, cache_control=CacheControlHeader(max_age=3600))
async def read_reference_asset(name: FromPath[str]) -> Response[bytes]:
    """A file of Swagger UI."""
    if name not in _MEDIA_TYPES:
        raise NotFoundException
    return Response(_asset(name), media_type=_MEDIA_TYPES[name])


@cache
def _asset(name: str) -> bytes:
    return (files("swagger_ui") / "static" / name).read_bytes()


ROUTES = [read_openapi, read_reference, read_reference_asset]
