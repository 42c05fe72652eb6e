"""The pack's JSON Schema, with which editors complete and check pack files."""

from typing import Any

import msgspec

from questledger.domain.content.pack import Pack

_DURATION = r"^\+?[Pp](?=.)([\d.]+[Dd])?([Tt](?=.)([\d.]+[Hh])?([\d.]+[Mm])?([\d.]+[Ss])?)?$"
_TIME = {"type": "string", "pattern": r"^\d{4}-\d\d-\d\d", "examples": ["2030-12-24", "2030-12-24T18:00:00"]}
_CRON = {"type": "string", "pattern": r"^\s*(\S+\s+){4}\S+\s*$", "examples": ["0 4 * * *"]}
_EXACTLY_ONE = {
    "Variable": ("min", "formula"),
    "Trigger": ("event", "ledger_event"),
    "Counter": ("event", "ledger_event"),
    "Decay": ("percent", "amount"),
}
_BOTH_OR_NEITHER = {"Variable": ("min", "max"), "Window": ("every", "for"), "Pity": ("rises_from", "step_percent")}


def pack_schema() -> dict[str, Any]:
    """The schema of one pack file. It knows shapes only: references and limits need `pack check`."""
    definitions = msgspec.json.decode(msgspec.json.encode(msgspec.json.schema(Pack)["$defs"]))
    # msgspec calls a time plain text unless it must have an offset.
    for end in ("from", "until"):
        definitions["Window"]["properties"][end]["anyOf"] = [dict(_TIME), {"type": "null"}]
    definitions["Window"]["properties"]["every"]["anyOf"] = [dict(_CRON), {"type": "null"}]
    for name, (one, other) in _EXACTLY_ONE.items():
        definitions[name]["oneOf"] = [{"required": [one]}, {"required": [other]}]
    for name, (one, other) in _BOTH_OR_NEITHER.items():
        definitions[name]["dependentRequired"] = {one: [other], other: [one]}
    definitions["Match"]["minProperties"] = 1
    for definition in definitions.values():
        for option in definition["properties"].get("resets", {}).get("anyOf", ()):
            if option.get("type") == "array":
                option["items"] = dict(_TIME)
            elif option.get("type") == "string":
                option.update(_CRON)
        _loosen(definition)
    root = definitions.pop("Pack")
    root["properties"]["$schema"] = {"type": "string"}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {**dialect, **root, "type": "object", "title": "Questledger pack", "$defs": definitions}


def _loosen(schema: dict[str, Any]) -> None:
    """Allow what the loader allows beyond strict JSON: empty values, and ids that look like numbers."""
    if schema.get("format") == "duration":
        del schema["format"]
        schema.update(pattern=_DURATION, examples=["PT30M", "PT2H", "P7D"])
    elif schema.get("type") == "string" and "pattern" not in schema:
        schema["type"] = ["string", "number", "boolean"]
    elif schema.get("type") in ("object", "array") and _can_be_empty(schema):
        schema["type"] = [schema["type"], "null"]
    options = schema.get("anyOf", [])
    has_scalar = any(option.get("type") in ("string", "integer") for option in options)
    if has_scalar and {"type": "null"} not in options:
        schema["not"] = {"type": "null"}
    is_typed = any(option.get("type") == "integer" for option in options)
    for option in options:
        # Beside a number, text is told apart by its quotes.
        if not (is_typed and option.get("type") == "string"):
            _loosen(option)
    for inner in (*schema.get("properties", {}).values(), schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            _loosen(inner)


def _can_be_empty(schema: dict[str, Any]) -> bool:
    return not any(schema.get(keyword) for keyword in ("required", "oneOf", "minItems", "minProperties"))
