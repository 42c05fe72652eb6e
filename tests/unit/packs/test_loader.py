import json
import re
from datetime import datetime, timedelta
from enum import Enum
from pathlib import Path
from typing import Annotated

import msgspec
import pytest

from questledger.adapters.packs import (
    PACK_FORMAT,
    SAMPLE_PACK,
    STARTER_PACK,
    Format,
    Remark,
    pack_from,
    parse_pack,
    read_pack,
)
from questledger.adapters.packs.yaml_tree import MAX_BYTES, MAX_FAULTS
from questledger.domain.content.pack import Item, Pack
from questledger.domain.refusals import RefusalCode, RefusalKind, Refused
from tests.support.large_pack import benchmark_pack

SAMPLE = SAMPLE_PACK.read_text(encoding="utf-8")


def faults(source, load=parse_pack):
    with pytest.raises(Refused) as caught:
        load(source)
    return str(caught.value).splitlines()


def stored(pack):
    return msgspec.json.decode(msgspec.json.encode(pack), type=Pack)


@pytest.mark.parametrize("path", [SAMPLE_PACK, STARTER_PACK])
def test_shipped_packs_have_no_warnings_and_survive_every_round_trip(path):
    checked = PACK_FORMAT.read(path)
    pack = checked.value

    assert checked.warnings == []
    assert stored(pack) == parse_pack(msgspec.json.encode(pack)) == pack_from(msgspec.to_builtins(pack)) == pack


def test_the_sample_opens_with_an_ungated_intro():
    intro = read_pack(SAMPLE_PACK).templates["intro"]

    assert (intro.board, intro.requires, intro.objectives, intro.reward.items) == ("main", None, {}, {"credits": 50})


def test_the_reference_example_loads():
    reference = Path(__file__).parents[3].joinpath("docs/packs.md").read_text(encoding="utf-8")

    assert PACK_FORMAT.parse(re.search(r"```yaml\n(.*?)```", reference, re.DOTALL)[1], "docs").warnings == []


def test_a_large_pack_is_valid():
    checked = PACK_FORMAT.parse(benchmark_pack(300), "large")

    assert (len(checked.value.templates), checked.warnings) == (300, [])


def test_only_ids_are_required_and_they_stay_text():
    pack = parse_pack("items:\n  no:\n  007:\n  1.50:\n  null:\n  ' Gold ':\ntemplates: {on: {excludes: [1]}, 1: }")

    assert pack.items == dict.fromkeys(["no", "007", "1.50", "null", "gold"], Item())
    assert pack.templates["on"].excludes == ("1",)


def test_filters_keep_their_case_and_type():
    pack = parse_pack("templates: {t: {objectives: {o: {event: Kill, where: {Kind: [Wolf, no, true, 5, '5']}}}}}")
    objective = pack.templates["t"].objectives["o"]

    assert (objective.event, repr(objective.where)) == ("kill", repr({"Kind": ("Wolf", "no", True, 5, "5")}))


def test_meta_is_plain_json_data():
    pack = parse_pack("meta: {1: [2030-01-01, 1.5, ~, true, no, '2'], url: https://example.com/a, '<<': x}")

    assert pack.meta == {"1": ["2030-01-01", 1.5, None, True, "no", "2"], "url": "https://example.com/a", "<<": "x"}


@pytest.mark.parametrize("written", ["2030-12-24", "2030-12-24 18:00", "2030-12-24T18:00:00+02:00"])
def test_window_times_may_be_dates_or_lack_an_offset(written):
    pack = parse_pack(f"boards: {{main: {{available: {{from: {written}}}}}}}")

    assert pack.boards["main"].available.from_ == datetime.fromisoformat(written)
    assert stored(pack) == pack


def test_merge_keys_inherit_and_override():
    pack = parse_pack("templates:\n  a: &a {weight: 2, hidden: true}\n  b: {weight: 3, <<: [*a, {name: B}]}")

    assert (pack.templates["b"].weight, pack.templates["b"].hidden, pack.templates["b"].name) == (3, True, "B")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_encodings_line_ends_and_id_case_load_alike(encoding):
    saved = SAMPLE.replace("\n", "\r\n").replace("dockers:", "DOCKERS:").replace("[intro]", "[Intro]")

    assert parse_pack(saved.encode(encoding)) == read_pack(SAMPLE_PACK)


@pytest.mark.parametrize("escaped", [True, False])
def test_json_keeps_any_character(escaped):
    name = "🎈 a:b \u2028 \x85 \x7f \\ud83d\\ude00 \ufdd0"

    assert parse_pack(json.dumps({"$schema": "x", "name": name}, indent="\t", ensure_ascii=escaped)).name == name


def test_shape_and_meaning_faults_come_together_with_their_lines():
    text = """\
items:
  Credits: {nam: Money}
templates:
  Intro:
    weight: heavy
    reward:
      items: {credit: 5, credits: 1}
    weight: 2
"""
    with pytest.raises(Refused) as caught:
        parse_pack(text, "game.yaml")
    refusal = caught.value.refusal

    assert (refusal.code, refusal.kind) == ("invalid_pack", RefusalKind.INVALID)
    assert refusal.detail.splitlines() == [
        "game.yaml:2: items.credits.nam: unknown field 'nam'; did you mean 'name'?",
        "game.yaml:5: templates.intro.weight: expected a whole number, not 'heavy'",
        "game.yaml:7: templates.intro.reward.items.credit: unknown item 'credit'; did you mean 'credits'?",
        "game.yaml:8: templates.Intro.weight: is written twice; the first is on line 5",
    ]
    assert refusal.facts["faults"][1] == Remark(
        "game.yaml", 5, "templates.intro.weight", "expected a whole number, not 'heavy'"
    )


@pytest.mark.parametrize(
    "text",
    [
        "item: {gold: }\ntemplates: {t: {reward: {items: {gold: 1}}}}",
        "items: {gold: 5}\ntemplates: {t: {reward: {items: {gold: 1}}}}",
        "boards: {b: {offers: many, rerolls: 1}}",
        "factions: {f: {max: lots, ranks: {top: {from: 500}}}}",
        "factions: {f: {ranks: {top: {form: 5}}}}",
        "templates: {t: {auto_complete: true, objectives: {o: {evnt: kill}}}}",
    ],
)
def test_one_slip_is_one_fault(text):
    assert len(faults(text)) == 1


ALIAS_BOMB = "meta:\n  - &a0 [x]\n" + "".join(f"  - &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))
ALIAS_TOWER = "meta:\n  - &a0 [x]\n" + "".join(f"  - &a{n + 1} [*a{n}]\n" for n in range(100))
BAD_INPUT = [
    ("", "is empty"),
    ("# only a comment\n---\n", "is empty"),
    ("- a", "expected a mapping"),
    ("items: [a]", "items: expected a mapping, not a list"),
    ("items:\n\ta:", ":2: is not valid YAML or JSON"),
    ("name: a: b", "put quotes around text that holds ': '"),
    ("items:\n    a:\n  b:", ":3: is not valid YAML or JSON"),
    ("items: {a: {}\nname: x", ":2: is not valid YAML or JSON: did not find expected ',' or '}'"),
    ("\nname: 'a\nitems:", "quoted scalar from line 2"),
    ("meta: [a:]", "put a space after the colon"),
    ('name: "\\UFFFFFFFF"', "invalid Unicode character escape"),
    ("%YAML 1.7\n---\nname: a", "incompatible YAML document"),
    ("name: !%ff%zz a", "YAML"),
    ("name: a\x80", "U+0080"),
    ('{"name": "\\ud800"}', "surrogate"),
    ('{"name": "\\u0000"}', "holds a NUL"),
    ('{"name": "a",\n"name": "b"}', ":2: name: is written twice; the first is on line 1"),
    ('{\n\t"items":\n\t\t{"a":1}}', ":3: items.a: expected a mapping"),
    ("[" * 65 + "]" * 65, "levels deep"),
    ('name: "C:\\quests"', "unknown escape"),
    ("name: &a &b x", "is not valid YAML"),
    ("items: {a: , ' A': }", "is defined twice"),
    ("items: {'': }", "an id is 1 to 128"),
    ("items: {" + "a" * 129 + ": }", "an id is 1 to 128"),
    ('items: {"\\e[2J": }', "'\\x1b[2J'"),
    ("items: {a: {external: yes}}", "expected true or false"),
    ("items: {a: {max_reward: 1.000}}", "expected a whole number"),
    ("items: {a: {max_reward: '5'}}", "not the text '5'"),
    ("items: {a: {max_reward: 0}}", "must be at least 1"),
    ("boards: {b: {on_reset: Keep}}", "did you mean 'keep'?"),
    ("boards: {b: {grace: 10m}}", "PT2H"),
    ("boards: {b: {available: {from: 01/02/2030}}}", "2030-12-24"),
    ("templates: {t: {requires: {facts: {speed: 1.5}}}}", "not a whole number"),
    ("reward_tables: {t: }", "needs `entries`"),
    ("reward_tables: {t: {entries: []}}", "needs 1 or more"),
    ("meta: .inf", "not a finite number"),
    ("meta: 1e999", "not a finite number"),
    ("meta: " + "9" * 5000, "at most 20 digits"),
    ("\nname: a\0", ":2: holds a NUL"),
    ('name: "a\\0"', "holds a NUL"),
    ("name: \ud800", "surrogate"),
    ("\nname: café".encode("cp1252"), ":2: is not UTF-8"),
    ("name: !!python/name:os.system x", "tag"),
    ("meta: &a [*a]", "no finished anchor"),
    ("meta: {[a]: b}", "a key must be text"),
    ("meta: {<<: 1}", "merge key"),
    ("[" * 100_000, "levels deep"),
    (ALIAS_TOWER, "levels deep"),
    (ALIAS_BOMB, "each use of an alias"),
    ("meta: [&a " + "x" * 100_000 + ", *a" * 200 + "]", "each use of an alias"),
    ("#" * (MAX_BYTES + 1), "larger than 16 MiB"),
]


@pytest.mark.parametrize(("text", "cause"), BAD_INPUT, ids=range(len(BAD_INPUT)))
def test_bad_input_names_its_cause(text, cause):
    [fault] = faults(text)

    assert cause in fault


def test_a_flood_of_faults_is_cut_short():
    listed = faults("meta: [" + ".nan, " * (2 * MAX_FAULTS) + "]")

    assert len(listed) == MAX_FAULTS + 1
    assert "more faults" in listed[-1]


def test_a_folder_is_merged_without_hidden_files_or_the_schema(tmp_path):
    (tmp_path / "story").mkdir()
    (tmp_path / "story/again").symlink_to(tmp_path)
    (tmp_path / "story/one.YML").write_text("items: {gem: }\n---\ntemplates: {t: {reward: {items: {gold: 1}}}}")
    (tmp_path / "items.json").write_text('{"items": {"gold": {}}}')
    (tmp_path / "empty.yaml").write_text("")
    for ignored in (".draft.yaml", "pack.schema.json", "notes.txt"):
        (tmp_path / ignored).write_text("{{{")

    pack = read_pack(tmp_path)

    assert (list(pack.items), list(pack.templates)) == (["gold", "gem"], ["t"])


def test_what_two_files_define_is_a_fault_that_names_both(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.yaml").write_text("timezone: UTC\nitems:\n  gold:\n  gem:")
    Path("b.yaml").write_text("items:\n  gold:\n  GEM:\ntimezone: UTC")

    assert faults(Path(), read_pack) == [
        "b.yaml:2: items.gold: is defined twice; the first is at a.yaml:3",
        "b.yaml:3: items.GEM: is defined twice, since ids ignore case and outer spaces; the first is at a.yaml:4",
        "b.yaml:4: timezone: is defined twice; the first is at a.yaml:1",
    ]


def test_a_missing_file_and_an_empty_folder_are_refused(tmp_path):
    assert "cannot be read: No such file" in faults(tmp_path / "absent.yaml", read_pack)[0]
    assert "is empty" in faults(tmp_path, read_pack)[0]


def test_python_data_loads_like_text():
    pack = pack_from({"items": {7: None, "Gold": Item()}, "templates": {"t": {"cooldown": timedelta(hours=1)}}})

    assert pack == parse_pack("items: {7: , gold: }\ntemplates: {t: {cooldown: PT1H}}")


def test_bad_python_data_is_refused():
    endless = {}
    endless["meta"] = endless

    assert faults({"items": {"a": 1}}, pack_from) == ["pack: items.a: expected a mapping, not '1'"]
    for meta in (endless, float("nan"), object(), "\0", "\ud800", 10**5000, {1: 1, "1": 2}):
        assert len(faults({"meta": meta}, pack_from)) == 1


class Mood(Enum):
    CALM = "calm"


class Habit(msgspec.Struct, frozen=True):
    chance: Annotated[float, msgspec.Meta(ge=0, le=1)]
    moods: list[Mood] = []


class Profile(msgspec.Struct, frozen=True):
    habits: dict[str, Habit] = {}


def test_any_struct_can_be_a_format():
    profiles = Format(Profile, RefusalCode("invalid_profile", RefusalKind.INVALID))

    assert profiles.parse("habits: {A: {chance: 1, moods: [calm]}}", "p").value.habits == {"A": Habit(1, [Mood.CALM])}
    assert faults("habits: {A: {chance: 1.5}}", lambda text: profiles.parse(text, "p")) == [
        "p:1: habits.A.chance: must be at most 1, not 1.5"
    ]
