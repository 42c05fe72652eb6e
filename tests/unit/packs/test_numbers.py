import csv
import io
import json

import pytest

from questledger.adapters.files.spreadsheet import Sheet
from questledger.adapters.packs import PACK_FORMAT, SAMPLE_PACK
from questledger.adapters.packs.csv_round_trip import HEADER, apply_numbers, export_numbers
from questledger.domain.refusals import Refused
from tests.support.workbooks import workbook

PACK = """# Café 🙂 10
items: {Gold: {meta: {size: 10}}, 007: }
templates:
  a: &shared   # ten
    available: {from: 2030-12-24T18:00}
    cooldown: "PT10M"
    reward: {items: {GOLD: 10, 007: {min: 10, max: 1_000}}}
  b: {<<: *shared, weight: 10}
"""
GOLD = "templates.a.reward.items.gold"


def exported(path):
    export_numbers(PACK_FORMAT.read(path), text := io.StringIO())
    return list(csv.reader(io.StringIO(text.getvalue())))


def apply(path, text):
    return apply_numbers(path, Sheet(text.encode(), HEADER))


@pytest.fixture
def pack(tmp_path):
    (path := tmp_path / "pack.yaml").write_text(PACK, encoding="utf-8")
    return path


def test_each_written_number_is_exported_once(pack):
    rows = exported(pack)[1:]
    assert [row[2] for row in rows] == ["10", "10", "10", "1000", "10"]
    assert rows[1] == [GOLD, "", "10", "", "10", "templates.b.reward.items.gold"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_only_the_changed_characters_are_rewritten(pack, encoding, line_end):
    pack.write_bytes(PACK.replace("\n", line_end).encode(encoding))
    apply(pack, f"path,value\n{GOLD},1234\ntemplates.b.cooldown,120\ntemplates.b.weight,3\n")
    expected = PACK.replace("GOLD: 10", "GOLD: 1234").replace("PT10M", "PT2H").replace("weight: 10", "weight: 3")
    assert pack.read_bytes() == expected.replace("\n", line_end).encode(encoding)


def test_a_folder_with_json_is_edited_in_place(tmp_path):
    text = json.dumps({"templates": {"a": {"name": "🙂\\🙂", "weight": 2}}})
    (tmp_path / "a.json").write_text(text)
    (tmp_path / "b.yaml").write_text("templates: {b: {weight: 2}}")
    apply(tmp_path, "path,value\ntemplates.a.weight,30\ntemplates.b.weight,40")
    assert (tmp_path / "a.json").read_text() == text.replace(": 2", ": 30")
    assert (tmp_path / "b.yaml").read_text() == "templates: {b: {weight: 40}}"


def test_the_sample_survives_a_round_trip(tmp_path):
    (path := tmp_path / "pack.yaml").write_bytes(SAMPLE_PACK.read_bytes())
    rows = exported(path)[1:]
    original = "path,value\n" + "".join(f"{row[0]},{row[2]}\n" for row in rows)
    assert apply(path, original) == []
    changed = apply(path, "path,value\n" + "".join(f"{row[0]},{row[2]}0\n" for row in rows if "credits" in row[0]))
    assert len(apply(path, original)) == len(changed) > 20
    assert path.read_bytes() == SAMPLE_PACK.read_bytes()


@pytest.mark.parametrize(
    "sheet",
    [
        f'\ufeffBalance pass;;\r\n;;\r\nVALUE;Path;Notes\r\n"1.200,00";{GOLD.upper()};x\r\n;;\r\n',
        f'path,value,exported\n{GOLD},"1,200.00",10.00\n,1200,\n',
        f"sep=\t\npath\tvalue\n {GOLD} \t1.2E+03\n",
    ],
)
def test_a_sheet_is_read_however_it_was_saved(pack, sheet):
    assert [edit.text for edit in apply(pack, sheet)] == ["1200"]


def test_an_untouched_row_does_not_undo_a_later_edit(pack):
    assert apply(pack, f"path,value,exported\n{GOLD},7,7") == []


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"{GOLD},2.5,", "whole number"),
        (f"{GOLD},,10", "needs a number"),
        (f"{GOLD},#REF!,", "not a number"),
        (f"{GOLD},500%,", "percent sign"),
        (f'{GOLD},"1,200",', "decimals or thousands"),
        (f"{GOLD},-5,", "would not be valid"),
        (f"{GOLD},8,7", "the pack now has 10"),
        (f"{GOLD}s,8,", f"did you mean '{GOLD}'"),
        (f"{GOLD},8,\ntemplates.b.reward.items.gold,9,", "different values"),
    ],
)
def test_a_faulty_sheet_changes_nothing(pack, row, cause):
    with pytest.raises(Refused, match=cause):
        apply(pack, f"path,value,exported\ntemplates.b.weight,3,\n{row}")
    assert pack.read_text(encoding="utf-8") == PACK


def test_a_workbook_is_applied(pack):
    edits = apply_numbers(pack, Sheet(workbook(Numbers=[["path", "value"], [GOLD, 1200]]), HEADER))

    assert [edit.text for edit in edits] == ["1200"] and "GOLD: 1200" in pack.read_text("utf-8")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("12.000,10,\n", "decimals or thousands"),
        ("1.23457E+11,10,\n", "rounded"),
        ("1,200,,\n", "has 5 cells"),
        ("12", "cut short"),
    ],
)
def test_a_number_that_may_be_misread_changes_nothing(pack, row, cause):
    with pytest.raises(Refused, match=f"Line 3.*{cause}"):
        apply(pack, f"path,value,exported,note\ntemplates.b.weight,3,10,\n{GOLD},{row}")

    assert pack.read_text("utf-8") == PACK
