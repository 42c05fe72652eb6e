"""Missing translations, and texts that go to a spreadsheet and back."""

import csv
import io
import json

import pytest
from click.testing import CliRunner

from questledger.adapters.files.spreadsheet import Sheet
from questledger.adapters.packs import PACK_FORMAT, SAMPLE_PACK, read_pack
from questledger.adapters.packs.csv_round_trip import HEADER
from questledger.adapters.packs.text_sheet import apply_texts, export_texts
from questledger.domain.content.locales import by_locale, texts_in
from questledger.domain.refusals import Refused
from questledger.entrypoints.cli import pack_files
from tests.support.workbooks import workbook

PACK = """# Café 🙂
items:
  Gold: {name: Gold, meta: {name: kept}}   # plain
  gems: {name: {en: Gems, de: Juwelen}}
templates:
  a: &shared
    name: &title   # shared
      en: Haul   # English
      de: 'Fracht'   # German
    description: |
      Two
      lines

    # The reward.
    reward: {items: {gold: 1, gems: 1}}
  b: {<<: *shared, description: "=1+1"}
"""
HARD = [
    'He said "no", twice',
    "=cmd()",
    "a\nb",
    "{x}: [y] # z",
    "back\\slash",
    "007",
    "null",
    "日本語 🙂",
    "a\u2028\x85b",
]


def exported(path, *locales):
    export_texts(PACK_FORMAT.read(path, positions=True), text := io.StringIO(newline=""), locales)
    return list(csv.reader(io.StringIO(text.getvalue(), newline="")))


def apply(path, rows):
    csv.writer(text := io.StringIO(newline="")).writerows(rows)
    return apply_texts(path, Sheet(text.getvalue().encode(), HEADER))


def warnings(text):
    found = PACK_FORMAT.parse(text, "pack").warnings
    return {each.path: each.cause for each in found if "language" in each.cause or "translation" in each.cause}


@pytest.fixture
def pack(tmp_path):
    (path := tmp_path / "pack.yaml").write_text(PACK, encoding="utf-8")
    return path


def test_a_text_that_lacks_a_locale_of_the_pack_is_listed():
    assert warnings("items: {gold: {name: Gold}}\ntemplates: {a: {name: A}}") == {}
    assert warnings("""
        items: {gold: {name: Gold}, gems: {name: {en: Gems, PT_br: Gemas, de: ""}}}
        factions: {town: {ranks: {pal: {from: 0, name: {en: Pal, pt: Amigo, de: Freund}}}}}
        templates: {a: {objectives: {b: {event: e, description: {de: B}}}}}
    """) == {
        "items.gold.name": "has no translation for PT_br, de, pt",
        "items.gems.name": "has no translation for de, pt",
        "templates.a.objectives.b.description": "has no translation for en, PT_br, pt",
    }


def test_a_translation_that_loses_a_placeholder_is_listed():
    text = 'templates: {a: {parameters: {n: [1]}, name: {en: "Haul {n}", de: "Bringe n"}}}'
    assert warnings(text) == {"templates.a.name": "lacks {n} in de, and has it in another language"}


def test_each_written_text_is_exported_once_and_none_as_a_formula(pack):
    assert [row[:-1] for row in exported(pack, "fr", "DE")] == [
        ["path", "en", "de", "fr"],
        ["items.gold.name", "Gold", "", ""],
        ["items.gems.name", "Gems", "Juwelen", ""],
        ["templates.a.name", "Haul", "Fracht", ""],
        ["templates.a.description", "Two\nlines\n", "", ""],
        ["templates.b.description", "'=1+1", "", ""],
    ]
    assert apply(pack, exported(pack, "fr")).edits == []


@pytest.mark.parametrize(("line_end", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\r\n", "utf-16")])
def test_only_the_edited_texts_are_rewritten(pack, line_end, encoding):
    pack.write_bytes(PACK.replace("\n", line_end).encode(encoding))
    rows = exported(pack, "fr")
    rows[1][3], rows[2][2:4], rows[3][2:4], rows[4][2], rows[5][1] = (
        "Or",
        ["Steine", "G"],
        ["Last", "Fret"],
        "Zwei",
        "B",
    )

    assert len(apply(pack, rows).edits) == 7

    expected = PACK
    for old, new in [
        ("name: Gold", 'name: {en: "Gold", fr: "Or"}'),
        ("Juwelen", '"Steine", fr: "G"'),
        ("'Fracht'   # German", '"Last"   # German\n      fr: "Fret"'),
        ("|\n      Two\n      lines", '{en: "Two\\nlines\\n", de: "Zwei"}'),
        ('"=1+1"', '"B"'),
    ]:
        expected = expected.replace(old, new)
    assert pack.read_bytes() == expected.replace("\n", line_end).encode(encoding)


@pytest.mark.parametrize("name", ["pack.yaml", "pack.json"])
def test_any_words_come_back_as_they_were_typed(tmp_path, name):
    as_json = json.dumps({"items": {f"i{n}": {"name": {"en": "I"} if n % 2 else "I"} for n in range(20)}}, indent=1)
    (path := tmp_path / name).write_bytes(as_json.encode() if name.endswith("json") else SAMPLE_PACK.read_bytes())
    header, *rows = exported(path, "no")
    wanted = [HARD[position % len(HARD)] for position in range(len(rows))]

    apply(path, [header, *([*row[:-2], words, row[-1]] for row, words in zip(rows, wanted, strict=True))])

    assert {by_locale(text)["no"] for _, text in texts_in(read_pack(path))} == set(HARD)
    assert [row[-2].removeprefix("'") for row in exported(path)[1:]] == wanted
    assert name.endswith("yaml") or json.loads(path.read_bytes())


def test_an_old_sheet_undoes_no_later_edit(pack):
    rows = exported(pack)
    pack.write_text(edited := PACK.replace("Juwelen", "Edelsteine"), encoding="utf-8")
    assert apply(pack, rows).edits == []

    rows[2][2], rows[1][0] = "Steine", "items.gald.name"
    with pytest.raises(Refused, match=r"(?s)Line 2.*did you mean 'items.gold.name'.*Line 3.*both here and in the pack"):
        apply(pack, rows)
    assert pack.read_text(encoding="utf-8") == edited


@pytest.mark.parametrize("use", ["meta: *word", "name: {en: *word}"])
def test_an_edit_that_an_alias_would_carry_elsewhere_is_refused(pack, use):
    pack.write_text(text := f"items:\n  a: {{name: &word Gold}}\n  b: {{{use}}}\n")

    with pytest.raises(Refused, match="alias"):
        apply(pack, [["path", "en"], ["items.a.name", "Silver"]])
    assert pack.read_text() == text


def test_the_commands_carry_texts_through_a_workbook(pack, tmp_path):
    run, book = CliRunner().invoke, tmp_path / "texts.xlsx"
    assert run(pack_files.export, [str(pack), "--texts", "--locale", "fr"]).output.startswith("path,en,de,fr,exported")
    book.write_bytes(workbook(texts=[["Spring texts"], ["Path", "FR", "Notes"], ["items.gold.name", "Or", "checked"]]))

    applied = run(pack_files.apply, [str(pack), "--csv", str(book)])

    assert applied.output.splitlines()[1:] == ["Ignored columns that name no locale: Notes", "Changed 1 text."]
    assert by_locale(read_pack(pack).items["gold"].names) == {"en": "Gold", "fr": "Or"}


def test_goals_and_their_texts_may_be_spread_over_files(tmp_path):
    for id_ in "ab":
        (tmp_path / f"{id_}.yaml").write_text(f"goals: {{{id_}: {{name: Siege, event: kill, target: 1}}}}")

    apply(tmp_path, [["path", "de"], ["goals.b.name", "Belagerung"]])

    assert [row[:3] for row in exported(tmp_path)[1:]] == [
        ["goals.a.name", "Siege", ""],
        ["goals.b.name", "Siege", "Belagerung"],
    ]
