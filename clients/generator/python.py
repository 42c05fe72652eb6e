"""The generated modules of the Python client."""

import keyword
import textwrap
from collections.abc import Iterator

from clients.generator.api import (
    NOTICE,
    Api,
    Argument,
    Operation,
    Schema,
    choices,
    description,
    pascal_case,
    referenced,
)

_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool", "null": "None"}
_OTHER_REPLIES = {"bytes": "bytes", "text": "str", "nothing": "None"}
_ANNOTATIONS = ("correlation_id", "reason")
_TYPING = "from datetime import datetime\nfrom typing import Any, Literal, NotRequired, TypedDict"


def modules(api: Api) -> dict[str, str]:
    """The source of each module, by file name. It is not yet formatted, and imports more than it uses."""
    writer = _Writer(api)
    sources = {"models.py": writer.models(), "operations.py": writer.operations(), "refusals.py": writer.refusals()}
    return {
        name: "\n".join([f"# {NOTICE}", "# ruff: noqa: E501, RUF100", *lines, ""]) for name, lines in sources.items()
    }


class _Writer:
    def __init__(self, api: Api) -> None:
        self._api = api

    def models(self) -> Iterator[str]:
        yield '"""Replies, and as `…Input` the dicts that requests hold."""'
        yield f"from __future__ import annotations\n{_TYPING}\nfrom questledger_client.model import Model"
        for name in self._api.outputs:
            if "properties" in (schema := self._api.schemas[name]):
                yield f"class {pascal_case(name)}(Model):\n{_docstring(description(schema), 1)}\n    __slots__ = ()"
                for field, each in schema["properties"].items():
                    kind = self._type(each)
                    if "x-default" in each and "properties" not in self._resolved(each):
                        kind += f" = {each['x-default']!r}"
                    elif field not in schema["required"]:
                        kind = _optional(kind)
                    yield f"    {_identifier(field)}: {kind}"
        for name in self._api.inputs:
            if "properties" in (schema := self._api.schemas[name]):
                fields = {field: self._type(each, "Input") for field, each in schema["properties"].items()}
                fields |= {field: f"NotRequired[{fields[field]}]" for field in fields.keys() - schema["required"]}
                if any(map(keyword.iskeyword, fields)):
                    yield f"{pascal_case(name)}Input = TypedDict('{pascal_case(name)}Input', {fields!r})"
                else:
                    yield f"class {pascal_case(name)}Input(TypedDict):\n{_docstring(description(schema), 1)}"
                    yield from (f"    {field}: {kind}" for field, kind in fields.items())

    def refusals(self) -> Iterator[str]:
        yield '"""An exception for each code of refusal."""\nfrom questledger_client.errors import Refused'
        yield from (f"class {pascal_case(code)}(Refused, code={code!r}): ..." for code in self._api.codes)

    def operations(self) -> Iterator[str]:
        yield f'"""A method for each route."""\n{_TYPING}\nfrom collections.abc import Mapping, Sequence'
        yield "from questledger_client import models\nfrom questledger_client.caller import Caller"
        yield "from questledger_client.blocking import BlockingCaller, blocking"
        yield 'class AsyncOperations(Caller):\n    """The routes, for `AsyncClient`."""'
        for operation in self._api.operations:
            yield from self._method(operation)
        yield 'class Operations(BlockingCaller):\n    """The routes, for `Client`."""'
        for name in (_identifier(operation.name) for operation in self._api.operations):
            yield f"    {name} = blocking(AsyncOperations.{name})"

    def _method(self, operation: Operation) -> Iterator[str]:
        path, body = operation.at("path"), operation.at("body")
        positional = [each for each in body if each.required]
        if operation.is_command and not positional:
            # As in `issue("p1", "escort")`. A command's fields are never reordered.
            positional = [each for each in body[:1] if each.name not in _ANNOTATIONS]
        named = [each for each in operation.at("body", "query", "header") if each not in positional]
        parameters = ["self", *(self._parameter(each) for each in path + positional)]
        parameters += ["file: bytes"] * operation.takes_file + ["*"] * bool(named) + list(map(self._parameter, named))
        if isinstance(operation.reply, str):
            returns = _OTHER_REPLIES[operation.reply]
        else:
            returns = self._type(operation.reply or {"type": "object"}, module="models.")
        yield f"    async def {_identifier(operation.name)}({', '.join(parameters)}) -> {returns}:"
        yield _docstring(operation.summary, 2)
        start, idempotent = f"{operation.name!r}, {operation.route!r}", ", idempotent=True" * operation.is_idempotent
        if operation.is_command:
            fields = _dict(operation.arguments, by_wire_name=False)
            yield f"        return {returns}(await self._command({start}, {fields}{idempotent}))"
            return
        options = "".join(
            f", {option}={_dict(operation.at(place))}"
            for option, place in (("query", "query"), ("headers", "header"))
            if operation.at(place)
        )
        options += ", file=file" * operation.takes_file + idempotent
        result, kind = ("", "bytes") if returns == "None" else ("return ", returns)
        yield f"        {result}await self._request({start}, {kind}, {_dict(path + body)}{options})"

    def _parameter(self, argument: Argument) -> str:
        kind = self._type(argument.schema, "Input", "models.")
        if kind.startswith("dict["):
            # Unlike dict, this takes a `dict[str, int]` where the values may also be strings.
            kind = "Mapping" + kind.removeprefix("dict")
        is_required = argument.required and argument.name != "idempotency_key"
        return f"{_identifier(argument.name)}: {kind if is_required else _optional(kind) + ' = None'}"

    def _type(self, schema: Schema, suffix: str = "", module: str = "") -> str:
        def within(inner: object) -> str:
            return self._type(inner, suffix, module) if isinstance(inner, dict) else "Any"

        if "$ref" in schema:
            target = self._api.schemas[name := referenced(schema)]
            return f"{module}{pascal_case(name)}{suffix}" if "properties" in target else within(target)
        if members := choices(schema):
            kinds = sorted(dict.fromkeys(map(within, members)), key=lambda kind: kind == "None")
            if not suffix and sum("properties" in self._resolved(each) for each in members) > 1:
                return "Any"
            return " | ".join(kinds)
        if "enum" in schema:
            return f"Literal{schema['enum']!r}"
        if schema.get("type") == "array":
            return f"list[{within(schema.get('items'))}]"
        if schema.get("type") == "object":
            return f"dict[str, {within(schema.get('additionalProperties'))}]"
        return "datetime" if schema.get("format") == "date-time" else _SCALARS.get(schema.get("type", ""), "Any")

    def _resolved(self, schema: Schema) -> Schema:
        return self._api.schemas[referenced(schema)] if "$ref" in schema else schema


def _identifier(name: str) -> str:
    return f"{name}_" if keyword.iskeyword(name) else name


def _optional(kind: str) -> str:
    return kind if kind == "Any" or kind.endswith("None") else f"{kind} | None"


def _dict(arguments: list[Argument], *, by_wire_name: bool = True) -> str:
    pairs = (f"{each.wire_name if by_wire_name else each.name!r}: {_identifier(each.name)}" for each in arguments)
    return f"{{{', '.join(pairs)}}}"


def _docstring(text: str, depth: int) -> str:
    escaped, indent = text.replace("\\", "\\\\").replace('"', "'"), "    " * depth
    return text and textwrap.fill(f'"""{escaped}"""', 120, initial_indent=indent, subsequent_indent=indent)
