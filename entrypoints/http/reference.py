"""The OpenAPI document."""

import re
from collections.abc import Iterator
from functools import lru_cache
from http import HTTPStatus
from importlib.metadata import version
from typing import Any

import msgspec
from litestar import Litestar, Response, Router
from litestar.exceptions import NotFoundException
from litestar.handlers import HTTPRouteHandler
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin
from litestar.openapi.spec import Components, Schema, SecurityScheme
from litestar.plugins import OpenAPISchemaPlugin
from litestar.routes import HTTPRoute
from litestar.typing import FieldDefinition
from msgspec import inspect

from questledger.domain.players.commands import Key, Text
from questledger.entrypoints.http.problems import MEDIA_TYPE, Problem
from questledger.entrypoints.http.refusal_codes import refusal_codes

BEARER: list[dict[str, list[str]]] = [{"key": []}]
# A file is known by its content. This is the one media type for it that every generator of clients can send.
BYTES = "application/octet-stream"
FILE = {"type": "string", "format": "binary"}

_PROBLEM_SCHEMA = "#/components/schemas/Problem"
_PROBLEM = {
    "description": "A refusal, as problem details with a stable `code`.",
    "headers": {"Retry-After": {"description": "Seconds to wait, with 429 and 503.", "schema": {"type": "integer"}}},
    "content": {MEDIA_TYPE: {"schema": {"$ref": _PROBLEM_SCHEMA}}},
}
# What may be sent again as it is, with no idempotency key. So may any GET.
_IDEMPOTENT = {
    *("register", "complete", "abandon", "fail", "reverse"),
    *("mint_token", "preview_command", "publish_pack", "review_pack", "query_outcomes", "query_graphql"),
}
_KEY_HEADER = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "Makes a retry return the first receipt. It belongs to the player and never expires.",
    "schema": msgspec.json.schema(Key),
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
        # Litestar always mounts routes for its own document, whose structs are blank. These few answer 404.
        render_plugins=[JsonRenderPlugin()],
        openapi_router=Router("/schema", route_handlers=[], guards=[_not_found], include_in_schema=False),
    )


async def _not_found(*_: Any) -> None:
    raise NotFoundException


class SkipStructSchemas(OpenAPISchemaPlugin):
    """Keeps Litestar from describing structs: msgspec, which reads and writes them, does that exactly."""

    def is_plugin_supported_field(self, field_definition: FieldDefinition) -> bool:
        return not field_definition.is_union and field_definition.is_subclass_of(msgspec.Struct)

    def to_openapi_schema(self, field_definition: FieldDefinition, schema_creator: Any) -> Schema:
        return Schema()


@lru_cache(1)
def openapi_document(app: Litestar) -> dict[str, Any]:
    """Litestar's paths and parameters, with msgspec's schemas, the refusals and the idempotency header."""
    document = app.openapi_schema.to_schema()
    operations = [
        (operation, handler)
        for route in app.routes
        for handler in (route.route_handlers if isinstance(route, HTTPRoute) else ())
        for method in handler.http_methods
        if (operation := document["paths"].get(route.path_format, {}).get(method.lower()))
    ]
    for path, item in document["paths"].items():
        for method, operation in item.items():
            _order_parameters(path, operation.get("parameters", []))
            if method == "get" or operation["operationId"] in _IDEMPOTENT:
                operation["x-idempotent"] = True
    bodies = [body for each in operations for body in _complete(*each)]
    kinds = [Problem, *(kind for _, kind in bodies)]
    (_, *schemas), components = msgspec.json.schema_components(kinds, ref_template="#/components/schemas/{name}")
    for (media, _), schema in zip(bodies, schemas, strict=True):
        media["schema"] = schema
    for operation, handler in operations:
        if data := handler.parsed_fn_signature.parameters.get("data"):
            fields = components[data.annotation.__name__]
            if (command := handler.opt.get("command")) and command.needs_reason:
                _require_reason(fields)
                _require_reason(components[command.__name__])
            # No body reads as `{}`.
            operation["requestBody"]["required"] = bool(fields["required"])
    _mark_times(kinds, components)
    components["Problem"]["properties"]["code"]["x-extensible-enum"] = refusal_codes()
    replies = [media["schema"] for each, _ in operations if "x-command" in each for media in _replies(each)]
    names = sorted({schema["$ref"] for schema in replies} | {_PROBLEM_SCHEMA})
    components["BatchResult"]["properties"]["body"] = {"anyOf": [{"$ref": name} for name in names]}
    for schema in components.values():
        for field in schema.get("properties", {}).values():
            _default_in_words(field)
    document["components"]["schemas"] = document["components"].get("schemas", {}) | components
    return document


def _complete(operation: dict[str, Any], handler: HTTPRouteHandler) -> Iterator[tuple[dict[str, Any], Any]]:
    """Fill in an operation, and yield each of its JSON bodies with its type.

    Where a body is no struct, the handler's `opt` has its schemas by media type, as `request_body` or `reply`.
    """
    signature, responses = handler.parsed_fn_signature, operation["responses"]
    summary, *rest = re.split(r"\.\s+", operation.pop("description"), maxsplit=1)
    operation |= {"summary": summary.rstrip("."), "description": " ".join("".join(rest).split())}
    responses.pop("400", None)
    success = responses[str(handler.status_code)]
    success["description"] = HTTPStatus(handler.status_code).phrase
    if schemas := handler.opt.get("reply"):
        success["content"] = _content(schemas)
    for reply in () if schemas else _replies(operation):
        returned = signature.return_type
        yield reply, (returned.inner_types[0] if returned.origin is Response else returned).annotation
    responses |= {"4XX": _PROBLEM, "5XX": _PROBLEM}
    if data := signature.parameters.get("data"):
        yield operation["requestBody"]["content"]["application/json"], data.annotation
    if schemas := handler.opt.get("request_body"):
        operation["requestBody"] = {"required": True, "content": _content(schemas)}
    for parameter in operation.get("parameters", ()):
        # In a query string, `null` stands for nothing only where it cannot be text.
        schema = parameter["schema"]
        if (first := schema.get("oneOf", [{}])[0]).get("type") in ("string", "array") and "format" not in first:
            del schema["oneOf"]
            schema |= first
    if command := handler.opt.get("command"):
        operation["parameters"].append(_KEY_HEADER | {"required": command.needs_key})
        operation["x-command"] = True


def _replies(operation: dict[str, Any]) -> list[dict[str, Any]]:
    """An operation's successful replies that are JSON, or events whose data is."""
    successes = (each.get("content", {}) for status, each in operation["responses"].items() if status[0] == "2")
    return [each[kind] for each in successes for kind in ("application/json", "text/event-stream") if kind in each]


def _order_parameters(path: str, parameters: list[dict[str, Any]]) -> None:
    """Put path parameters first, in the path's order. Generated clients take them by position."""
    # Litestar lists those that a handler does not declare in the order of a set, which differs between processes.
    parameters.sort(key=lambda each: path.index(f"{{{each['name']}}}") if each["in"] == "path" else len(path))


def _content(schemas: dict[str, Any]) -> dict[str, Any]:
    return {media_type: {"schema": schema} for media_type, schema in schemas.items()}


def _mark_times(kinds: list[Any], components: dict[str, Any]) -> None:
    """msgspec gives no format to a `datetime`, which may lack a zone. Outside a pack, a reply's all have one."""
    unread, seen = list(inspect.multi_type_info(kinds)), set()
    while unread:
        match unread.pop():
            case inspect.StructType(cls=kind, fields=fields, forbid_unknown_fields=False) if kind not in seen:
                seen.add(kind)
                properties = components.get(kind.__name__, {}).get("properties", {})
                for field in fields:
                    unread.append(field.type)
                    if inspect.DateTimeType() in getattr(field.type, "types", [field.type]):
                        schema = properties.get(field.encode_name, {})
                        schema.get("anyOf", [schema])[0]["format"] = "date-time"
            case inspect.UnionType(types=members):
                unread += members
            case inspect.CollectionType(item_type=inner) | inspect.DictType(value_type=inner):
                unread.append(inner)


def _default_in_words(field: dict[str, Any]) -> None:
    """Generators take a field with a `default` to be always present, where ours may be left out both ways."""
    if (default := field.pop("default", None)) is not None:
        field["x-default"] = default
    if default not in (None, "", [], (), {}):
        sentence = f"By default, `{msgspec.json.encode(default).decode()}`."
        field["description"] = f"{field.get('description', '')} {sentence}".lstrip()


def _require_reason(fields: dict[str, Any]) -> None:
    """The rule refuses these commands without one, under a code of its own."""
    fields["properties"]["reason"] = msgspec.json.schema(Text) | {"minLength": 1}
    fields["required"].append("reason")
