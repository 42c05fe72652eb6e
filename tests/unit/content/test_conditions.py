from msgspec import convert
from msgspec.structs import fields

from questledger.domain.content.conditions import Gate, Requirement, walk


def requirements(written):
    return [each for each in walk(convert(written, Gate).condition) if isinstance(each[0], Requirement)]


def test_the_walk_gives_each_requirement_its_path_bearing_and_depth():
    gate = {
        "completed": ["a"],
        "any": [{"items": {"b": 2}}, {"not": {"facts": {"c": True}, "not": {"rank": {"d": "e"}}}}],
    }

    assert [(condition.at, polarity, depth) for condition, polarity, depth in requirements(gate)] == [
        (("completed", 0), "needed", 1),
        (("any", 0, "items", "b"), "optional", 2),
        (("any", 1, "not", "facts", "c"), "bars", 3),
        (("any", 1, "not", "not", "rank", "d"), "optional", 4),
    ]


def test_every_field_of_a_gate_is_compiled():
    names = {field.name for field in fields(Gate)} - {"all", "any", "not_", "meta"}

    found = requirements({name: {"x": "some_id" if name in ("rank", "experiment") else 1} for name in names})

    assert {condition.kind for condition, _, _ in found} == names
