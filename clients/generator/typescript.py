"""The generated module of the TypeScript client."""

import json
from collections.abc import Iterator

from clients.generator.api import NOTICE, Api, Operation, Schema, choices, description, pascal_case, referenced

_SCALARS = {"string": "string", "integer": "number", "number": "number", "boolean": "boolean", "null": "null"}
_OTHER_REPLIES = {"bytes": "Uint8Array", "text": "string", "nothing": "void"}


def module(api: Api) -> str:
    """The source of the types and methods. It is not yet formatted."""
    lines = [f"// {NOTICE}", 'import { Caller, type CallOptions } from "./caller.js";', ""]
    lines.append(f"export type RefusalCode = {' | '.join(map(json.dumps, api.codes))};\n")
    for name in sorted({*api.inputs, *api.outputs}):
        schema = api.schemas[name]
        start = "interface {} " if "properties" in schema else "type {} = "
        lines.append(f"{_comment(description(schema))}export {start.format(pascal_case(name))}{_type(schema)}\n")
    lines.append("/** A method for each route. */\nexport class Operations extends Caller {")
    lines += (line for operation in api.operations for line in _method(operation))
    return "\n".join([*lines, "}", ""])


def _method(operation: Operation) -> Iterator[str]:
    path, others = operation.at("path"), operation.at("body", "query", "header")
    required = [each.name for each in others if each.required and each.name != "idempotency_key"]
    options = {"properties": {each.name: each.schema for each in others}, "required": required}
    kind = f"{_type(options, optional=' | undefined')} & CallOptions" if others else "CallOptions"
    parameters = [f"{_camel_case(each.name)}: {_type(each.schema)}" for each in path]
    parameters += ["file: BodyInit"] * operation.takes_file + [f"options{'' if required else '?'}: {kind}"]
    returns = _OTHER_REPLIES[operation.reply] if isinstance(operation.reply, str) else _type(operation.reply)
    route = {
        "name": operation.name,
        "route": operation.route,
        "idempotent": operation.is_idempotent,
        "query": [each.name for each in operation.at("query")],
        "headers": [each.name for each in operation.at("header") if not operation.is_command],
        "reply": isinstance(operation.reply, str) and operation.reply,
    }
    ids = "".join(f"{each.name}: {_camel_case(each.name)}, " for each in path)
    given = [json.dumps({name: value for name, value in route.items() if value}), f"{{ ...options, {ids}}}"]
    given += ["file"] * operation.takes_file
    yield f"{_comment(operation.summary)}{_camel_case(operation.name)}({', '.join(parameters)}): Promise<{returns}> {{"
    yield f"return this.{'command' if operation.is_command else 'request'}({', '.join(given)});\n}}\n"


def _type(schema: object, optional: str = "") -> str:
    if not isinstance(schema, dict):
        return "unknown"
    if "$ref" in schema:
        return pascal_case(referenced(schema))
    if members := choices(schema):
        return " | ".join(dict.fromkeys(map(_type, members)))
    if "enum" in schema:
        return " | ".join(map(json.dumps, schema["enum"]))
    if "properties" in schema:
        return f"{{\n{''.join(_fields(schema, optional))}}}"
    if schema.get("type") == "array":
        return f"({_type(schema.get('items'))})[]"
    if schema.get("type") == "object":
        return f"Record<string, {_type(schema.get('additionalProperties'))}>"
    return _SCALARS.get(schema.get("type", ""), "unknown")


def _fields(schema: Schema, optional: str) -> Iterator[str]:
    for name, each in schema["properties"].items():
        kind = f": {_type(each)}" if name in schema.get("required", ()) else f"?: {_type(each)}{optional}"
        yield f"{_comment(description(each))}{json.dumps(name)}{kind};\n"


def _camel_case(name: str) -> str:
    return name[0] + pascal_case(name)[1:]


def _comment(text: str) -> str:
    return text and f"/** {text.replace('*/', '* /')} */\n"
