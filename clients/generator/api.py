"""The OpenAPI document, reduced to what a client needs."""

from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

Schema = dict[str, Any]

NOTICE = "Generated from the OpenAPI document by `make clients`. Do not edit."
JSON = "application/json"
# The clients send batches and read streams with code of their own, and send no forms.
_SKIPPED_OPERATIONS = {"batch"}
_EVENTS, _FORM = "text/event-stream", "multipart/form-data"


class Argument(Struct, frozen=True):
    """Something that a caller gives, and where in the request it goes."""

    wire_name: str
    place: Literal["path", "body", "query", "header"]
    schema: Schema
    required: bool

    @property
    def name(self) -> str:
        """Its name in snake_case."""
        return self.wire_name.lower().replace("-", "_")


class Operation(Struct, frozen=True):
    """One route. `reply` is the schema of a JSON reply, or else what kind of reply it is."""

    name: str
    route: str
    summary: str
    arguments: list[Argument]
    takes_file: bool
    reply: Schema | Literal["bytes", "text", "nothing"]
    is_command: bool
    is_idempotent: bool

    def at(self, *places: str) -> list[Argument]:
        """The arguments that go in these parts of the request."""
        return [argument for argument in self.arguments if argument.place in places]


class Api:
    """The operations, and the schemas that they and the refusals use."""

    def __init__(self, document: Schema) -> None:
        self.schemas: dict[str, Schema] = document["components"]["schemas"]
        self.codes: list[str] = self.schemas["Problem"]["properties"]["code"]["x-extensible-enum"]
        self.operations = sorted(self._operations(document["paths"]), key=lambda operation: operation.name)
        replies = [each["responses"] for item in document["paths"].values() for each in item.values() if _is_used(each)]
        self.outputs = self._named_in(replies)
        self.inputs = self._named_in([argument.schema for each in self.operations for argument in each.arguments])

    def _operations(self, paths: Schema) -> Iterator[Operation]:
        for path, item in paths.items():
            for method, each in item.items():
                body = each.get("requestBody", {}).get("content", {})
                reply = next(iter(each["responses"].values())).get("content", {})
                if not _is_used(each) or list(body) == [_FORM] or _EVENTS in reply:
                    continue
                arguments = [
                    Argument(parameter["name"], parameter["in"], parameter["schema"], parameter["required"])
                    for parameter in each.get("parameters", ())
                    # A reply of 304 has no body to return.
                    if parameter["name"].lower() != "if-none-match"
                ]
                if JSON in body:
                    fields = self.schemas[referenced(body[JSON]["schema"])]
                    arguments += [
                        Argument(name, "body", schema, name in fields["required"])
                        for name, schema in fields["properties"].items()
                    ]
                yield Operation(
                    each["operationId"],
                    f"{method.upper()} {path}",
                    f"{each['summary']}. {each['description']}".strip(),
                    # Where the query and the body take the same name, the body has it.
                    list({argument.name: argument for argument in arguments}.values()),
                    bool(body) and JSON not in body,
                    _reply(reply),
                    each.get("x-command", False),
                    each.get("x-idempotent", False),
                )

    def _named_in(self, value: object) -> list[str]:
        names, unread = set[str](), [value]
        while unread:
            match unread.pop():
                case {"$ref": str(target)}:
                    if (name := referenced({"$ref": target})) not in names:
                        names.add(name)
                        unread.append(self.schemas[name])
                case dict(fields):
                    unread += fields.values()
                case list(items):
                    unread += items
        return sorted(names)


def _is_used(operation: Schema) -> bool:
    return operation["operationId"] not in _SKIPPED_OPERATIONS


def _reply(content: Schema) -> Schema | Literal["bytes", "text", "nothing"]:
    if JSON in content:
        return dict(content[JSON].get("schema", {}))
    return "text" if "text/plain" in content else "bytes" if content else "nothing"


def referenced(schema: Schema) -> str:
    """The name of the schema that a `$ref` points to."""
    return str(schema["$ref"]).rpartition("/")[2]


def choices(schema: Schema) -> list[Schema]:
    """The members of a union, or nothing if the schema is not one."""
    if isinstance(schema.get("type"), list):
        return [schema | {"type": each} for each in schema["type"]]
    return list(schema.get("anyOf") or schema.get("oneOf") or ())


def pascal_case(name: str) -> str:
    """`Page_Delta_` as `PageDelta`, and `not_on_offer` as `NotOnOffer`."""
    return "".join(word[:1].upper() + word[1:] for word in name.replace(".", "_").split("_"))


def description(schema: Schema) -> str:
    """A schema's description on one line."""
    return " ".join(schema.get("description", "").split())
