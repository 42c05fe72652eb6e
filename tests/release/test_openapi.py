"""Today's OpenAPI document offers everything that the document of release 0.1.0 did. It may offer more."""

from copy import deepcopy

import pytest

from tests.release.records import recorded

RELEASED = recorded("openapi.json.gz")

# Types that have a wider form in some places. Only a pack that uses the wider form gives replies that do.
_WIDER = {"Bounds": "Match", "Range": "Variable", "Reward": "TemplateReward"}
_WIDER_REFS = {f"#/components/schemas/{old}": f"#/components/schemas/{new}" for old, new in _WIDER.items()}
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def losses(old, new):
    """What a client that was written for the old document would miss in the new one."""
    for path, operations in old["paths"].items():
        for method, operation in operations.items():
            if found := new["paths"].get(path, {}).get(method):
                yield from _operation_losses(operation, found, f"{method} {path}")
            else:
                yield f"{method} {path} is gone"
    operations = [operation for each in old["paths"].values() for operation in each.values()]
    schemas = old["components"]["schemas"]
    inputs = _named_in([[each.get("parameters"), each.get("requestBody")] for each in operations], schemas, set())
    outputs = _named_in([each["responses"] for each in operations], schemas, set())
    for name, schema in schemas.items():
        yield from _schema_losses(schema, new["components"]["schemas"].get(name), name, name in inputs, name in outputs)


def _named_in(value, schemas, names):
    if isinstance(value, dict) and isinstance(value.get("$ref"), str):
        if (name := value["$ref"].rpartition("/")[2]) not in names and name in schemas:
            names.add(name)
            _named_in(schemas[name], schemas, names)
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _named_in(each, schemas, names)
    return names


def _operation_losses(old, new, at):
    if old["operationId"] != new.get("operationId"):
        yield f"{at} has another operation id"
    before, after = ({(each["in"], each["name"]): each for each in one.get("parameters", ())} for one in (old, new))
    for key, parameter in before.items():
        yield from _schema_losses(parameter["schema"], after.get(key, {}).get("schema"), f"{at} {key}", True, False)
    before["body"], after["body"] = old.get("requestBody", {}), new.get("requestBody", {})
    for key, each in after.items():
        if each.get("required") and not before.get(key, {}).get("required"):
            yield f"{at} newly requires {key}"
    yield from _content_losses(before["body"], after["body"], f"{at} body", True)
    for status, response in old["responses"].items():
        if status in new["responses"]:
            yield from _content_losses(response, new["responses"][status], f"{at} {status}", False)
        else:
            yield f"{at} {status} is gone"


def _content_losses(old, new, at, is_input):
    for kind, content in old.get("content", {}).items():
        found = new.get("content", {}).get(kind)
        schema = None if found is None else found.get("schema", {})
        yield from _schema_losses(content.get("schema", {}), schema, f"{at} {kind}", is_input, not is_input)


def _schema_losses(old, new, at, is_input, is_output):
    if new is None:
        yield f"{at} is gone"
        return
    if "$ref" in old and old in new.get("anyOf", ()):
        return  # It has become one of several choices.
    if "$ref" in new and new["$ref"] == _WIDER_REFS.get(old.get("$ref")):
        return
    for word in ("$ref", "type", "format", "const", *(["default"] if is_input else [])):
        if word in old and old[word] != new.get(word):
            yield f"{at} had the {word} {old[word]!r} and has {new.get(word)!r}"
    if "enum" in new and (("enum" not in old and is_input) or not set(old.get("enum", ())) <= set(new["enum"])):
        yield f"{at} has fewer values"
    required_before, required_after = set(old.get("required", ())), set(new.get("required", ()))
    if is_input:
        yield from (f"{at} newly requires {name}" for name in required_after - required_before)
        for word in new.keys() & {*_LOWER_BOUNDS, *_UPPER_BOUNDS}:
            if word not in old or (new[word] > old[word] if word in _LOWER_BOUNDS else new[word] < old[word]):
                yield f"{at} has a stricter {word}"
    if is_output:
        yield from (f"{at}.{name} may now be absent" for name in required_before - required_after)

    def within(before, after, place):
        return list(_schema_losses(before, after, f"{at}.{place}", is_input, is_output))

    for name, schema in old.get("properties", {}).items():
        yield from within(schema, new.get("properties", {}).get(name), name)
    for word in ("items", "additionalProperties"):
        if isinstance(old.get(word), dict):
            yield from within(old[word], new.get(word) if isinstance(new.get(word), dict) else None, word)
    for word in ("oneOf", "anyOf", "allOf", "prefixItems"):
        for choice in old.get(word, ()):
            if all(within(choice, each, word) for each in new.get(word, ())):
                yield f"{at} has lost {choice} from its {word}"


def test_the_document_offers_all_that_it_did(client):
    document = client.get("/openapi.json").json()
    before, after = RELEASED["components"]["schemas"], document["components"]["schemas"]

    assert all(before[old]["properties"].keys() <= after[new]["properties"].keys() for old, new in _WIDER.items())
    # Only a pack that uses `ledger_event`, or gives `ambient` a number, reads back in these wider forms.
    assert list(losses(RELEASED, document)) == [
        "Trigger.event may now be absent",
        "Trigger.event had the type 'string' and has None",
        "EventRate.ambient had the type 'boolean' and has None",
    ]


_BOOLEAN = {"type": "boolean"}
_FLAG = {"in": "query", "name": "flag", "schema": _BOOLEAN}


@pytest.mark.parametrize(
    ("edit", "is_loss"),
    [
        (lambda feed, schemas: feed["parameters"].append(_FLAG), False),
        (lambda feed, schemas: schemas.update(Flag=_BOOLEAN), False),
        (lambda feed, schemas: schemas["Event"]["properties"].update(flag=_BOOLEAN), False),
        (lambda feed, schemas: schemas["FeedPage"]["required"].append("flag"), False),
        (lambda feed, schemas: feed["parameters"].append(_FLAG | {"required": True}), True),
        (lambda feed, schemas: feed["parameters"].pop(), True),
        (lambda feed, schemas: feed.update(operationId="other"), True),
        (lambda feed, schemas: feed.clear(), True),
        (lambda feed, schemas: schemas.pop("Event"), True),
        (lambda feed, schemas: schemas["Event"]["required"].append("amount"), True),
        (lambda feed, schemas: schemas["Event"]["properties"].update(amount=_BOOLEAN), True),
        (lambda feed, schemas: schemas["FeedPage"]["properties"].pop("has_more"), True),
    ],
)
def test_the_comparison_admits_additions_and_finds_losses(edit, is_loss):
    edited = deepcopy(RELEASED)
    edit(edited["paths"]["/v1/feed"]["get"], edited["components"]["schemas"])
    assert bool(list(losses(RELEASED, edited))) == is_loss
