import json
import random

import pytest
from ruamel.yaml import YAML
from yaml import safe_dump

from questledger.adapters.packs import parse_pack
from questledger.adapters.packs.sources import SourceReader


def texts(node):
    if isinstance(node.value, dict):
        return {key: texts(value) for key, value in node.value.items()}
    return [texts(entry) for entry in node.value] if isinstance(node.value, list) else node.value


def documents(text):
    reader = SourceReader()
    found = reader.from_text(text, "pack")
    assert reader.faults == [], text
    return found


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("{name: Who is there?}", {"name": "Who is there?"}),
        (
            "{a:, b: :), c: 18:00, d: http://x/?q#f, e}",
            {"a": "", "b": ":)", "c": "18:00", "d": "http://x/?q#f", "e": ""},
        ),
        ('{"a":1, b: [d: e, ? f], c: ???}', {"a": "1", "b": [{"d": "e"}, {"f": ""}], "c": "???"}),
        ('%YAML 1.1\n---\na: {b: c?}\nd: x\ty\t# note\ne: "\\\t\t"', {"a": {"b": "c?"}, "d": "x\ty", "e": "\t\t"}),
        ("a:\t1\n\t\nb:\n  -\tx\n  \t# note\n", {"a": "1", "b": ["x"]}),
        ("a: '\\ud83d ?x'\nb: \"\\\\ud83d\"", {"a": "\\ud83d ?x", "b": "\\ud83d"}),
        ("a:: {b:: c, d :}", {"a:": {"b:": "c", "d": ""}}),
        ("a: &first-1 x\nb: *first-1", {"a": "x", "b": "x"}),
        ("%YAML 1.2\n--- !!map\n? a\n: b\n? c\n...\n", {"a": "b", "c": ""}),
        ("a: x\u2028y\x85z", {"a": "x\u2028y\x85z"}),
        ("a: one\n  two\n\n  - three # note", {"a": "one two\n- three"}),
        (
            "a: |+\n x\n -\ty\n \t# z\n\nb: >-\n  x\n  y\n   z\nc: |1\n  x",
            {"a": "x\n-\ty\n\t# z\n\n", "b": "x y\n z", "c": " x"},
        ),
        ("a: \"x\\\n  y \\/ \\ud83d\\ude00\n  z\"\nb: 'it''s'", {"a": "xy / 😀 z", "b": "it's"}),
        ("a:\n- - b\n  - c: d\n-\ne: {\nf: g\n}", {"a": [["b", {"c": "d"}], ""], "e": {"f": "g"}}),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_yaml_1_2_is_read(text, expected, line_end):
    assert [texts(each) for each in documents(text.replace("\n", line_end))] == [expected]


def test_core_tags_choose_between_text_and_a_value():
    pack = parse_pack("%TAG !y! tag:yaml.org,2002:\n---\nmeta: [!!str 1, ! 2, !y!int '3', !!bool 'true']")

    assert list(pack.meta) == ["1", "2", 3, True]


def test_lines_are_counted_through_every_kind_of_scalar():
    first, second = documents("# note\na: |\n  x\n\nb: 'y\n  z'\nc: [\n  d\n  e, f]\n---\ng:\n- h\n")

    assert [node.line for node in (*first.value.values(), *first.value["c"].value)] == [2, 5, 7, 8, 9]
    assert second.value["g"].value[0].line == 12


def test_json_is_read_the_same_with_and_without_positions():
    rng = random.Random(3)
    for _ in range(100):
        value = {"a": random_value(rng), "b": "😀\x7f\x85\u2028\ufffe", "<<": [1.5, -2, True, None]}
        text = json.dumps(value, indent=rng.choice([None, "\t"]), ensure_ascii=rng.random() < 0.5)
        [quick], [located] = documents(text), SourceReader(positions=True).from_text(text, "pack")

        assert (quick.line, located.line) == (None, 1)
        assert texts(quick) == texts(located) == value | {"<<": ["1.5", "-2", "true", "null"]}


def random_value(rng, depth=0):
    def text():
        return "".join(rng.choices([*"ab  \n\n:#-?,[]{}&*!|>'\"%\\\té", "word ", "---"], k=rng.randrange(12)))

    kind = rng.randrange(3) if depth < 4 else 0
    entries = [random_value(rng, depth + 1) for _ in range(rng.randrange(4) if kind else 0)]
    return (text(), entries, {text(): entry for entry in entries})[kind]


def test_generated_documents_are_read_as_another_parser_reads_them():
    rng = random.Random(12)
    for _ in range(150):
        shared = random_value(rng)
        value = {"a": random_value(rng), "b": shared, "c": shared}
        style = {"default_style": rng.choice([None, None, "'", '"', "|", ">"]), "width": rng.choice([10, 80])}
        text = safe_dump(value, default_flow_style=rng.choice([True, False, None]), allow_unicode=True, **style)

        assert [texts(each) for each in documents(text)] == [YAML(typ="base", pure=True).load(text)], text
