"""The OpenAPI document, and a reference page drawn from it that needs no script and no other host."""

from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import msgspec
from jinja2 import Environment
from litestar import Litestar, Response, Router, get
from litestar.datastructures import State
from litestar.exceptions import NotFoundException
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, Schema, SecurityScheme
from litestar.plugins import OpenAPISchemaPlugin
from litestar.routes import HTTPRoute
from litestar.typing import FieldDefinition

from questledger.entrypoints.http.problems import MEDIA_TYPE, Problem

BEARER: list[dict[str, list[str]]] = [{"key": []}]
FILE = {"type": "string", "format": "binary"}

_PROBLEM = {
    "description": "A refusal, as problem details with a stable `code`.",
    "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
}
_KEY_HEADER = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes a retry return the first receipt. It belongs to the player and never expires.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}


def openapi_config() -> OpenAPIConfig:
    """How Litestar is to describe the routes."""
    return OpenAPIConfig(
        title="Questledger",
        version=version("questledger"),
        description="Contracts, faction reputation and rewards, paid exactly once.",
        use_handler_docstrings=True,
        operation_id_creator=lambda handler, *_: handler.handler_name,
        components=Components(security_schemes={"key": SecurityScheme(type="http", scheme="bearer")}),
        # Litestar always mounts routes for its own document, whose structs are blank. This is the fewest, all shut.
        render_plugins=[JsonRenderPlugin()],
        openapi_router=Router("/schema", route_handlers=[], guards=[_shut], include_in_schema=False),
    )


async def _shut(*_: Any) -> None:
    raise NotFoundException


class StructsLeftBlank(OpenAPISchemaPlugin):
    """Keeps Litestar from describing structs: msgspec, which reads and writes them, does that exactly."""

    def is_plugin_supported_field(self, field_definition: FieldDefinition) -> bool:
        return not field_definition.is_union and field_definition.is_subclass_of(msgspec.Struct)

    def to_openapi_schema(self, field_definition: FieldDefinition, schema_creator: Any) -> Schema:
        return Schema()


def openapi_document(app: Litestar) -> dict[str, Any]:
    """Litestar's paths and parameters, with msgspec's schemas, the refusals and the idempotency header."""
    document = app.openapi_schema.to_schema()
    bodies: list[tuple[dict[str, Any], Any]] = []
    for route in app.routes:
        for handler in route.route_handlers if isinstance(route, HTTPRoute) else ():
            for method in handler.http_methods:
                if operation := document["paths"].get(route.path_format, {}).get(method.lower()):
                    bodies += _complete(operation, handler)
    kinds = [Problem, *(kind for _, kind in bodies)]
    (_, *schemas), components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    for (media, _), schema in zip(bodies, schemas, strict=True):
        media["schema"] = schema
    document["components"]["schemas"] = document["components"].get("schemas", {}) | components
    return document


def _complete(operation: dict[str, Any], handler: HTTPRouteHandler) -> Iterator[tuple[dict[str, Any], Any]]:
    """Fill in an operation, and yield each of its JSON bodies with its type."""
    signature, responses = handler.parsed_fn_signature, operation["responses"]
    operation["summary"] = operation.get("description", "").split(". ")[0].rstrip(".")
    responses.pop("400", None)
    reply = responses[str(handler.status_code)].get("content", {}).get("application/json")
    if reply is not None and not signature.return_type.is_subclass_of(Response):
        yield reply, signature.return_type.annotation
    responses |= {"4XX": _PROBLEM, "5XX": _PROBLEM}
    if data := signature.parameters.get("data"):
        yield operation["requestBody"]["content"]["application/json"], data.annotation
    if schemas := handler.opt.get("request_body"):
        content = {kind: {"schema": schema} for kind, schema in schemas.items()}
        operation["requestBody"] = {"required": True, "content": content}
    if (required := handler.opt.get("idempotency_key_required")) is not None:
        operation.setdefault("parameters", []).append(_KEY_HEADER | {"required": required})


def _document(state: State) -> dict[str, Any]:
    if "openapi" not in state:
        state.openapi = openapi_document(state.app)
    return dict(state.openapi)


@get("/openapi.json", include_in_schema=False)
async def read_openapi(state: State) -> dict[str, Any]:
    """The OpenAPI document."""
    return _document(state)


@get("/docs", include_in_schema=False)
async def read_reference(state: State) -> Response[str]:
    """The reference page."""
    template = (files("questledger.entrypoints.http") / "reference.html").read_text(encoding="utf-8")
    page = Environment(autoescape=True).from_string(template).render(api=_document(state))
    policy = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'"}
    return Response(page, media_type="text/html", headers=policy)


ROUTES = [read_openapi, read_reference]
